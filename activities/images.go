package activities

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/toolloop/toolloop/internal/picture"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/store"
	"github.com/toolloop/toolloop/tool"
)

// The most that one request shows, which every provider takes.
const (
	maxShownImages = 20
	maxShownBytes  = 14 << 20
	// maxCallImages is the most that one call returns.
	maxCallImages = 8
)

// storeImages scales a result's images and returns references to them, with a
// remark for the model about each that it leaves out.
func (s *Set) storeImages(ctx context.Context, runtime *callRuntime, images []tool.Image, share int) (stored []llm.Image, remarks []string) {
	share = min(max(share, 1), maxCallImages)
	if s.files == nil && len(images) > 0 {
		return nil, []string{"Images are not shown, since the worker has no store."}
	}
	if len(images) > share {
		remarks = append(remarks, fmt.Sprintf("Only the first %d of %d images are shown; ask for fewer at once.", share, len(images)))
	}
	for _, image := range images[:min(len(images), share)] {
		if reference, err := s.storeImage(ctx, runtime, image.Data); err != nil {
			remarks = append(remarks, fmt.Sprintf("The image %s is not shown: %v.", text.Line(image.Name, 60), err))
		} else {
			stored = append(stored, reference)
		}
	}
	return stored, remarks
}

func (s *Set) storeImage(ctx context.Context, runtime *callRuntime, data []byte) (llm.Image, error) {
	info, err := picture.Inspect(data)
	if err == nil {
		err = runtime.Reserve(ctx, info.Memory)
	}
	if err != nil {
		return llm.Image{}, err
	}
	fitted, err := picture.Fit(data)
	if err != nil {
		return llm.Image{}, err
	}
	digest, _, err := s.files.store.Put(ctx, bytes.NewReader(fitted.Data))
	return llm.Image{MediaType: fitted.MediaType, Digest: digest, Width: fitted.Width, Height: fitted.Height}, storeError(ctx, err)
}

// imageTokens is what Claude counts for an image. Other models count less.
func imageTokens(image llm.Image) int { return image.Width*image.Height/750 + 100 }

// showImages returns the messages with their newest images loaded, as many as fit
// in room tokens, and what those take. So old images leave the context before any text does.
func (f *runFiles) showImages(ctx context.Context, messages []llm.Message, room int) (_ []llm.Message, tokens int, _ error) {
	messages = slices.Clone(messages)
	shown, size, full := 0, 0, false
	for i := len(messages) - 1; i >= 0 && !full; i-- {
		images := slices.Clone(messages[i].Images)
		messages[i].Images = images
		for j := range images {
			// The newest is always shown: the model has just asked for it.
			if full = shown > 0 && (shown == maxShownImages || tokens+imageTokens(images[j]) > room || size > maxShownBytes); full {
				markStale(messages[i:])
				break
			}
			data, err := f.read(ctx, images[j].Digest)
			if errors.Is(err, store.ErrUnavailable) {
				return nil, 0, err
			}
			images[j].Data = data // Without it, the model is told that the image is not shown.
			shown, size, tokens = shown+1, size+len(data), tokens+imageTokens(images[j])
		}
	}
	return messages, tokens, nil
}

func (f *runFiles) read(ctx context.Context, digest string) ([]byte, error) {
	content, err := f.store.Open(ctx, digest)
	if err != nil {
		return nil, storeError(ctx, err)
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, picture.MaxBytes+1))
	if err != nil {
		return nil, storeError(ctx, err)
	}
	return data, nil
}

// markStale voids the signatures of reasoning that was written with an image that is now left out.
func markStale(messages []llm.Message) {
	for i, message := range messages {
		if message.Native != nil {
			native := *message.Native
			native.Stale = true
			messages[i].Native = &native
		}
	}
}

// withoutImages tells a model that has no vision why it gets none, so that it does not ask again.
func withoutImages(messages []llm.Message) []llm.Message {
	const why = "You cannot see images, so none is shown. Do not guess what it shows: tell the user, or get the facts in another way."
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		if len(m.Images) == 0 {
			continue
		}
		m.Results = slices.Clone(m.Results)
		for j, result := range m.Results {
			if slices.ContainsFunc(m.Images, func(image llm.Image) bool { return image.CallID == result.CallID }) {
				m.Results[j].Content = wire.WithFirstKey(json.RawMessage(result.Content), "toolloop_images", why)
			}
		}
		m.Images = nil
	}
	return messages
}
