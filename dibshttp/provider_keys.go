package dibshttp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/MicahParks/jwkset"
)

const largestKeySet = 4 << 20

// usableKeys fetches a key set, and leaves out the keys that cannot check a signature.
// RFC 7517 says to ignore those, and jwkset would refuse the whole set for one of them.
type usableKeys struct {
	logger *slog.Logger
	warned atomic.Value // what was last logged, so that each fetch does not repeat it
}

func (u *usableKeys) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := http.DefaultTransport.RoundTrip(r)
	if err != nil || answer.StatusCode != http.StatusOK {
		return answer, err
	}
	var published struct{ Keys []json.RawMessage }
	err = json.NewDecoder(io.LimitReader(answer.Body, largestKeySet)).Decode(&published)
	_ = answer.Body.Close()
	if err != nil {
		return nil, fmt.Errorf("the answer is no set of keys: %w", err)
	}

	var usable jwkset.JWKSMarshal
	var faults string
	for _, text := range published.Keys {
		key, err := readKey(text)
		if err != nil {
			faults += fmt.Sprintf("%.100q: %.200v; ", key.KID, err)
		} else if key.USE != jwkset.UseEnc {
			usable.Keys = append(usable.Keys, key)
		}
	}
	if u.warned.Swap(faults) != faults && faults != "" {
		u.logger.WarnContext(r.Context(), "ignoring keys of the identity provider that cannot be used", "keys", faults)
	}
	body, err := json.Marshal(usable)
	if err != nil {
		return nil, err
	}
	answer.Body, answer.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return answer, nil
}

// readKey fails for a key that jwkset would refuse.
func readKey(text json.RawMessage) (key jwkset.JWKMarshal, err error) {
	err = json.Unmarshal(text, &key)
	if err == nil {
		_, err = jwkset.NewJWKFromMarshal(key, jwkset.JWKMarshalOptions{Private: true}, jwkset.JWKValidateOptions{})
	}
	return key, err
}
