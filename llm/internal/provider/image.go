package provider

import (
	"encoding/base64"

	"github.com/toolloop/toolloop/llm"
)

const imageNotShown = "\n[An image belongs here, but is not shown.]"

// Content is the text and the images of a user message or of one result.
type Content struct {
	Text string
	// Images all have Data. The text tells of any that had none.
	Images []llm.Image
}

// UserContent returns what a user message holds.
func UserContent(msg llm.Message) Content {
	content := Content{Text: UserText(msg.Text)}
	for _, image := range msg.Images {
		content.add(image)
	}
	return content
}

// ResultContent returns what one result of a tool message holds.
func ResultContent(msg llm.Message, result llm.Result) Content {
	content := Content{Text: result.Content}
	for _, image := range msg.Images {
		if image.CallID == result.CallID {
			content.add(image)
		}
	}
	return content
}

func (c *Content) add(image llm.Image) {
	if len(image.Data) == 0 {
		c.Text += imageNotShown
	} else {
		c.Images = append(c.Images, image)
	}
}

// DataURL returns an image in the form that OpenAI's formats take.
func DataURL(image llm.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}
