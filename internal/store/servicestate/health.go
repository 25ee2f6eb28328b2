package servicestate

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
)

// CheckHealth asks the service at a URL without a path whether it serves. It sends no credential.
func CheckHealth(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/health", nil)
	if err != nil {
		return err
	}
	if net.ParseIP(request.URL.Hostname()) != nil {
		request.Host = "localhost" // the service need not answer to the address that it listens on
	}
	// The certificate's name and authority are for its clients to trust; nothing private is sent or read here.
	unverified := &tls.Config{InsecureSkipVerify: true}
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: unverified}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("nothing answers at %s", url)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
	switch gjson.GetBytes(body, "status").Str {
	case "ok":
		return nil
	case "degraded":
		return fmt.Errorf("the service at %s cannot write its audit log, so it refuses every request", url)
	}
	return fmt.Errorf("what answers at %s is not Pantheon's service", url)
}
