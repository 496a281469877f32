package emulator

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const tokenPrefix = "from:"

type pageRequest interface {
	GetPageSize() int32
	GetPageToken() string
}

// pageOf returns the requested page of items and the next page token. A token holds the key of the page's first item,
// so writes between two requests do not cause items to be skipped or repeated.
func pageOf[T any](config *Config, call *Call, request pageRequest, items []T, key func(T) string) ([]T, string, error) {
	type entry struct {
		key  string
		item T
	}
	direction := 1
	if config.has(ReverseLists) {
		direction = -1
	}
	decoded, err := base64.RawURLEncoding.DecodeString(request.GetPageToken())
	from, resumed := strings.CutPrefix(string(decoded), tokenPrefix)
	if request.GetPageToken() != "" && (err != nil || !resumed) {
		return nil, "", status.Error(codes.Internal, "Internal error encountered.")
	}
	rest := make([]entry, 0, len(items))
	for _, item := range items {
		if k := key(item); !resumed || direction*strings.Compare(k, from) >= 0 {
			rest = append(rest, entry{k, item})
		}
	}
	slices.SortFunc(rest, func(a, b entry) int { return direction * strings.Compare(a.key, b.key) })

	size := min(config.pageSize(), len(rest))
	if asked := int(request.GetPageSize()); asked > 0 {
		size = min(size, asked)
	}
	size = call.Fault.shorten(size)
	page := make([]T, size)
	for i := range page {
		page[i] = rest[i].item
	}
	if size == len(rest) {
		return page, "", nil
	}
	return page, base64.RawURLEncoding.EncodeToString([]byte(tokenPrefix + rest[size].key)), nil
}

// shorten returns the page size after applying the fault.
func (f Fault) shorten(size int) int {
	switch f {
	case FaultShortPage:
		return size / 2
	case FaultEmptyPage:
		return 0
	}
	return size
}

// pageAt is like pageOf, for items that are already sorted. Its tokens hold offsets.
func pageAt[T any](call *Call, items []T, size int, token string) ([]T, string, error) {
	from, err := strconv.Atoi(cmp.Or(token, "0"))
	if err != nil || from < 0 {
		return nil, "", errInvalid("page_token", "is not one that the server gave")
	}
	rest := items[min(from, len(items)):]
	size = call.Fault.shorten(min(size, len(rest)))
	if size == len(rest) {
		return rest, "", nil
	}
	return rest[:size], strconv.Itoa(from + size), nil
}

// newestFirst returns a key that sorts later times first. Keys are unique because tick never returns the same time twice.
func newestFirst(created *timestamppb.Timestamp) string {
	return fmt.Sprintf("%019d", math.MaxInt64-created.AsTime().UnixMicro())
}
