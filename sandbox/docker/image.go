package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	imagetypes "github.com/docker/docker/api/types/image"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/lang"
)

// image is held by id, so a tag that moves later cannot bring in new volumes.
type image struct {
	ref, id      string
	volumes      []string
	languages    []string // that it is to run
	interpreters []string // that it has; known once it has been tried
}

func (i *image) pinned() bool { return strings.Contains(i.ref, "sha256:") }

func (i *image) has(language string) bool {
	l, _ := lang.Find(language)
	return slices.Contains(i.interpreters, l.Interpreter)
}

func (e *engine) findImages(ctx context.Context) ([]*image, error) {
	var images []*image
	for _, language := range sandbox.Languages() {
		ref := cmp.Or(e.options.Images[language], e.options.Images["python"], DefaultImage)
		if i := slices.IndexFunc(images, func(img *image) bool { return img.ref == ref }); i >= 0 {
			images[i].languages = append(images[i].languages, language)
			continue
		}
		found, err := e.client.ImageInspect(ctx, ref)
		if cerrdefs.IsNotFound(err) {
			if e.options.NoPull {
				return nil, fmt.Errorf("the Docker engine lacks the image %s: run `docker pull %[1]s`", ref)
			}
			if err := e.pull(ctx, ref); err != nil {
				return nil, fmt.Errorf("the image %s could not be pulled: check its name, or run `docker pull %[1]s`, which can log in (%w)", ref, err)
			}
			found, err = e.client.ImageInspect(ctx, ref)
		}
		if err != nil {
			return nil, fmt.Errorf("the image %q cannot be used: %w", ref, err)
		}
		img := &image{ref: ref, id: found.ID, languages: []string{language}}
		if found.Config != nil {
			img.volumes = slices.Collect(maps.Keys(found.Config.Volumes))
		}
		images = append(images, img)
	}
	return images, nil
}

// try starts an image's first container, and learns what the image can run.
func (e *engine) try(ctx context.Context, img *image) (*container, error) {
	c, err := e.start(ctx, img)
	if err != nil {
		return nil, fmt.Errorf("a sandbox container of %s does not start: %w", img.ref, err)
	}
	img.interpreters = c.interpreters
	for _, language := range img.languages {
		// A Python image need not have bash, unless it was chosen for bash.
		if _, chosen := e.options.Images[language]; chosen && !img.has(language) {
			e.remove(c)
			return nil, fmt.Errorf("the image %s has no %s on its PATH: choose one that has", img.ref, language)
		}
	}
	return c, nil
}

func (e *engine) pull(ctx context.Context, ref string) error {
	log := e.options.Log.With("image", ref)
	log.Info("pulling the sandbox image")
	progress, err := e.client.ImagePull(ctx, ref, imagetypes.PullOptions{})
	if err != nil {
		return err
	}
	defer progress.Close()
	if err := followPull(progress, log); err != nil {
		return err
	}
	log.Info("pulled the sandbox image")
	return nil
}

// followPull logs progress every two seconds. A pull can fail after its 200.
func followPull(progress io.Reader, log *slog.Logger) error {
	type layer struct{ Current, Total int64 }
	layers := map[string]layer{}
	var logged time.Time
	for decoder := json.NewDecoder(progress); ; {
		var message struct {
			ID, Status     string
			ProgressDetail layer
			ErrorDetail    struct{ Message string }
		}
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.ErrorDetail.Message != "":
			return errors.New(message.ErrorDetail.Message)
		case message.Status == "Downloading":
			layers[message.ID] = message.ProgressDetail
		}
		if len(layers) == 0 || time.Since(logged) < 2*time.Second {
			continue
		}
		var all layer
		for _, l := range layers {
			all.Current += l.Current
			all.Total += l.Total
		}
		log.Info("pulling the sandbox image", "status", message.Status, "mb", all.Current>>20, "of_mb", all.Total>>20)
		logged = time.Now()
	}
}
