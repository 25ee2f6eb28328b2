package servicestate

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestHealthIsReadBehindAPrivateCertificate(t *testing.T) {
	service := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "localhost" {
			fmt.Fprint(w, `{"status":"degraded"}`)
		}
	}))
	defer service.Close()
	if err := CheckHealth(t.Context(), service.URL); !strings.Contains(fmt.Sprint(err), "audit log") {
		t.Errorf("got %v", err)
	}
}
