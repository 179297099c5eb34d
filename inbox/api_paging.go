package inbox

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const (
	defaultLimit = 50
	maxLimit     = 500
)

var errBadPage = refuse(http.StatusBadRequest, "The parameter page takes the value of next from the page before.")

// paging is a request's page size, and the token at which the page starts.
type paging struct {
	limit int
	token []byte
}

func parsePaging(list string, query url.Values) (p paging, err error) {
	if p.limit, err = strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(defaultLimit))); err != nil || p.limit < 1 || p.limit > maxLimit {
		return p, refuse(http.StatusBadRequest, "The parameter limit takes a number from 1 to %d.", maxLimit)
	}
	page := query.Get("page")
	encoded, _, _ := strings.Cut(page, ".")
	if p.token, err = base64.RawURLEncoding.DecodeString(encoded); err != nil || encodePage(list, p.token) != page {
		return p, errBadPage
	}
	return p, nil
}

// encodePage adds a checksum. Temporal reports a damaged token as a server error, which
// its client would retry.
func encodePage(list string, token []byte) string {
	if len(token) == 0 {
		return ""
	}
	return fmt.Sprintf("%s.%x", base64.RawURLEncoding.EncodeToString(token), crc32.ChecksumIEEE(append([]byte(list), token...)))
}
