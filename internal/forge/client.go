package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/sys/version"
	"github.com/pantheon/pantheon/internal/text/redact"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	requestTimeout = 20 * time.Second
	maxReplyBytes  = 16 << 20
	maxPageSize    = 100
	maxPages       = 20
	maxRedirects   = 3
	// A rate limit that lifts this soon is waited out; a longer one is reported.
	longestWait = 5 * time.Second
)

// Client remembers each forge's rate limit, and asks nothing until it has
// lifted. The zero value is ready, and safe for concurrent use.
type Client struct {
	limitedUntil sync.Map // a site's host to a time.Time
}

// api is one project's part of a forge's API.
type api struct {
	client *Client
	site   Site
	base   string
	token  string
}

func (a api) get(ctx context.Context, path string) (gjson.Result, error) {
	body, _, err := a.fetch(ctx, a.base+path)
	return body, err
}

// list reads up to limit items, page by page. field names the list in a reply that is an object.
func (a api) list(ctx context.Context, path string, query url.Values, field string, limit int) (items []gjson.Result, more bool, _ error) {
	query.Set("per_page", strconv.Itoa(min(limit, maxPageSize)))
	next := a.base + path + "?" + query.Encode()
	for page := 0; next != "" && len(items) < limit && page < maxPages; page++ {
		body, header, err := a.fetch(ctx, next)
		if err != nil {
			return nil, false, err
		}
		if body = body.Get(cmp.Or(field, "@this")); !body.IsArray() {
			return nil, false, fmt.Errorf("%s sent something other than a list; check its kind and api_url", a.site.Host)
		}
		items, next = append(items, body.Array()...), nextPage(header)
	}
	return items[:min(len(items), limit)], next != "" || len(items) > limit, nil
}

// nextPage reads a Link header, which both forges send.
func nextPage(header http.Header) string {
	for link := range strings.SplitSeq(strings.Join(header.Values("Link"), ","), "<") {
		if address, parameters, _ := strings.Cut(link, ">"); strings.Contains(parameters, `rel="next"`) {
			return address
		}
	}
	return ""
}

func (a api) fetch(ctx context.Context, address string) (gjson.Result, http.Header, error) {
	for attempt := 0; ; attempt++ {
		if err := a.awaitLimit(ctx, attempt > 1); err != nil {
			return gjson.Result{}, nil, err
		}
		status, header, data, err := a.send(ctx, address)
		if err != nil {
			return gjson.Result{}, nil, fmt.Errorf("cannot read from %s: %w", a.site.Host, err)
		}
		body := gjson.ParseBytes(data)
		if until, limited := rateLimit(status, header, body); limited {
			a.client.limitedUntil.Store(a.site.Host, until)
			continue
		}
		if status != http.StatusOK {
			return gjson.Result{}, nil, a.refusal(status, body)
		}
		if !gjson.ValidBytes(data) {
			return gjson.Result{}, nil, fmt.Errorf("%s did not answer with JSON; check its api_url", a.site.Host)
		}
		return body, header, nil
	}
}

func (a api) awaitLimit(ctx context.Context, giveUp bool) error {
	stored, limited := a.client.limitedUntil.Load(a.site.Host)
	if !limited {
		return nil
	}
	until := stored.(time.Time)
	if giveUp || time.Until(until) > longestWait {
		return fmt.Errorf("the rate limit of %s is used up; try again after %s", a.site.Host, until.UTC().Format(time.RFC3339))
	}
	return process.Sleep(ctx, time.Until(until))
}

func (a api) send(ctx context.Context, address string) (int, http.Header, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err == nil {
		err = a.confine(request, nil)
	}
	if err != nil {
		return 0, nil, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("User-Agent", "pantheon/"+version.Number())
	if a.site.Kind == "github" {
		request.Header.Set("Accept", "application/vnd.github+json")
		request.Header.Set("X-GitHub-Api-Version", "2022-11-28")
	}
	response, err := (&http.Client{Timeout: requestTimeout, CheckRedirect: a.confine}).Do(request)
	if err != nil {
		return 0, nil, nil, err
	}
	defer response.Body.Close()
	data, err := textfile.ReadAll(response.Body, "the reply", maxReplyBytes)
	return response.StatusCode, response.Header, data, err
}

// confine lets a renamed project's redirect, or a next page, lead only to the same API.
func (a api) confine(request *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return errors.New("too many redirects")
	}
	if base, _ := url.Parse(a.base); base == nil || request.URL.Scheme != base.Scheme || request.URL.Host != base.Host {
		return fmt.Errorf("it pointed to %s, which is not given the token", request.URL.Host)
	}
	return nil
}

// rateLimit tells a rate limit from another refusal, and when it lifts.
func rateLimit(status int, header http.Header, body gjson.Result) (time.Time, bool) {
	usedUp := cmp.Or(header.Get("X-RateLimit-Remaining"), header.Get("RateLimit-Remaining")) == "0"
	seconds, noDelay := strconv.Atoi(header.Get("Retry-After"))
	reset, noReset := strconv.ParseInt(cmp.Or(header.Get("X-RateLimit-Reset"), header.Get("RateLimit-Reset")), 10, 64)
	// GitHub also uses 403.
	limited := status == http.StatusTooManyRequests ||
		status == http.StatusForbidden && (usedUp || noDelay == nil || strings.Contains(body.Get("message").Str, "rate limit"))
	switch {
	case noDelay == nil:
		return time.Now().Add(time.Duration(seconds) * time.Second), limited
	case usedUp && noReset == nil:
		return time.Unix(reset, 0), limited
	}
	return time.Now().Add(time.Minute), limited
}

func (a api) refusal(status int, body gjson.Result) error {
	said := cmp.Or(body.Get("message").String(), body.Get("error_description").Str, body.Get("error").Str, http.StatusText(status))
	remedy := "check the arguments"
	switch {
	case status == http.StatusUnauthorized:
		remedy = "the token in " + a.site.TokenEnv + " is wrong or has expired"
	case status == http.StatusForbidden:
		remedy = "the token in " + a.site.TokenEnv + " needs permission to read this"
	case status == http.StatusNotFound:
		remedy = "it does not exist there, has not been pushed, or is hidden from the token in " + a.site.TokenEnv
		if a.site.Kind == "gitlab" && a.site.API == "" && a.site.Host != "gitlab.com" {
			remedy += "; a GitLab below a path needs an api_url, such as https://" + a.site.Host + "/gitlab/api/v4"
		}
	case status >= http.StatusInternalServerError:
		remedy = "try again later"
	}
	return refused{status, fmt.Sprintf("%s answered %d (%.200s): %s", a.site.Host, status, strings.ReplaceAll(said, a.token, redact.Mark), remedy)}
}

type refused struct {
	status  int
	message string
}

func (r refused) Error() string { return r.message }

func isForbidden(err error) bool {
	r, ok := errors.AsType[refused](err)
	return ok && r.status == http.StatusForbidden
}

// each converts items, and is never nil, so that JSON shows [].
func each[T any](items []gjson.Result, convert func(gjson.Result) T) []T {
	converted := make([]T, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
