package builtin

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestThePageCacheIsBoundedInSizeAndAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key := func(url string) pageKey { return pageKey{workflowID: "run", url: url} }
		page := &fetchedPage{text: strings.Repeat("a", 100_000)}
		cache := newPageCache(250_000)
		cache.put(key("read on"), page)
		cache.put(key("left"), page)
		cache.get(key("read on"))
		cache.put(key("new"), page)
		cache.put(key("huge"), &fetchedPage{text: strings.Repeat(page.text, 3)})
		for url, kept := range map[string]bool{"read on": true, "new": true, "left": false, "huge": false} {
			assert.Equal(t, kept, cache.get(key(url)) != nil, url)
		}
		time.Sleep(pageLifetime)
		assert.Nil(t, cache.get(key("new")))
	})
}
