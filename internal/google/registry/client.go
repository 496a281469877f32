// Package registry resolves an image's tag to its current digest, and checks that Cloud Run can run the image. It
// signs in to Google's registries with runcue's credentials, and to other registries with Docker's. It never writes.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	remotetransport "github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/singleflight"

	"github.com/runcue/runcue/internal/google/transport"
)

// timeout bounds all the requests for one image, with their retries.
const timeout = 20 * time.Second

var (
	// backoff returns each request six tries within two seconds.
	backoff = remote.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 6}

	cloudRunPlatform = v1.Platform{OS: "linux", Architecture: "amd64"}
	errPlatform      = errors.New("no linux/amd64")
)

// A Client is safe for concurrent use.
type Client struct {
	conn    *transport.Conn
	signIns singleflight.Group // by registry
	// throttled is the set of registries that have answered Exists with 429.
	throttled sync.Map
}

// New returns a client that shares the connection's endpoint and credentials. It sends nothing.
func New(conn *transport.Conn) *Client { return &Client{conn: conn} }

// Resolve returns the digest ("sha256:...") that the image's tag currently points to. For a multi-platform image, this is the
// digest of the index. Resolve fails if the image is missing, has no linux/amd64 variant, or the registry is unavailable. If
// known reports true for the digest, Resolve skips fetching the manifest, which Docker Hub would count as a pull.
func (c *Client) Resolve(ctx context.Context, image string, known func(digest string) bool) (string, error) {
	reference, err := name.ParseReference(image)
	if err != nil {
		return "", fmt.Errorf("the image %q is malformed; write [HOST/]PATH[:TAG], with a lower-case path", image)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	digest, err := c.resolve(limited, reference, known)
	switch {
	case err == nil:
		return digest, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	}
	return "", explain(image, reference.Context().RegistryStr(), err)
}

// Digests returns the digests that Cloud Run may report for the image. They are the reference's current digest and,
// for an index, the digests of its linux/amd64 images.
func (c *Client) Digests(ctx context.Context, image string) ([]string, error) {
	reference, err := name.ParseReference(image)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	puller, err := c.newPuller(ctx, reference)
	if err != nil {
		return nil, err
	}
	manifest, err := puller.Get(ctx, reference)
	if err != nil {
		return nil, err
	}
	var children []string
	if manifest.MediaType.IsIndex() {
		children, err = runnableChildren(manifest)
	}
	return append(children, manifest.Digest.String()), err
}

// newPuller returns a puller for one image. With a shared puller, requests for different images would wait for each other.
func (c *Client) newPuller(ctx context.Context, reference name.Reference) (*remote.Puller, error) {
	login, err := c.signIn(ctx, reference.Context().Registry)
	if err != nil {
		return nil, signInError{err}
	}
	return remote.NewPuller(remote.WithAuth(login), remote.WithTransport(c.conn.Unauthenticated()), remote.WithRetryBackoff(backoff))
}

func (c *Client) resolve(ctx context.Context, reference name.Reference, known func(string) bool) (string, error) {
	puller, err := c.newPuller(ctx, reference)
	if err != nil {
		return "", err
	}
	head, err := puller.Head(ctx, reference)
	if err != nil {
		return "", err
	}
	digest := head.Digest.String()
	if known(digest) {
		return digest, nil
	}
	// Fetch by digest, in case the tag has moved since the HEAD request.
	manifest, err := puller.Get(ctx, reference.Context().Digest(digest))
	if err != nil {
		return "", err
	}
	if manifest.MediaType.IsIndex() {
		_, err := runnableChildren(manifest)
		return digest, err
	}
	return digest, checkImage(manifest)
}

// runnableChildren returns the digests of the images in an index that Cloud Run can run. It fails if there is none.
func runnableChildren(manifest *remote.Descriptor) ([]string, error) {
	index, err := manifest.ImageIndex()
	if err != nil {
		return nil, err
	}
	children, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var digests []string
	for _, child := range children.Manifests {
		// An entry need not name its platform, and then it may run anywhere.
		if child.Platform == nil || child.Platform.Satisfies(cloudRunPlatform) {
			digests = append(digests, child.Digest.String())
		}
	}
	if len(digests) == 0 {
		return nil, errPlatform
	}
	return digests, nil
}

// checkImage checks the platform of an image that has no index. It fetches the image configuration, because the
// manifest does not name the platform.
func checkImage(manifest *remote.Descriptor) error {
	image, err := manifest.Image()
	if err != nil {
		return err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	if config.OS != cloudRunPlatform.OS || config.Architecture != cloudRunPlatform.Architecture {
		return errPlatform
	}
	return nil
}

// explain turns an error of the library into one line that names the image and the fix.
func explain(image, host string, err error) error {
	const retry = "check the network, and try again"
	if errors.Is(err, errPlatform) {
		return fmt.Errorf("the image %s has no linux/amd64, which Cloud Run needs; build it with --platform linux/amd64", image)
	}
	if failed, ok := errors.AsType[signInError](err); ok {
		return fmt.Errorf("cannot look up the image %s: %w", image, failed)
	}
	if refusal, ok := errors.AsType[*remotetransport.Error](err); ok {
		return explainStatus(image, host, refusal.StatusCode)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("cannot look up the image %s: no answer from %s in %v; %s", image, host, timeout, retry)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // The URL of a redirect may hold a signature.
	}
	return fmt.Errorf("cannot look up the image %s: %s; %s", image, transport.OneLine(err.Error()), retry)
}

func explainStatus(image, host string, status int) error {
	refused := status == http.StatusUnauthorized || status == http.StatusForbidden
	fix := "try again later"
	switch {
	case status == http.StatusNotFound:
		return fmt.Errorf("the image %s does not exist; push it, or correct its name or tag", image)
	case refused && isGoogle(host):
		fix = "check its name, and grant the deploying account roles/artifactregistry.reader on the repository"
	case refused:
		fix = fmt.Sprintf(`check its name, or run "docker login %s"`, host)
	}
	return fmt.Errorf("cannot look up the image %s: %s answered HTTP %d %s; %s", image, host, status, http.StatusText(status), fix)
}
