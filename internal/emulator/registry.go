package emulator

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var (
	registryPath   = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs)/([^/]+)$`)
	googleRegistry = regexp.MustCompile(`(^|\.)(gcr\.io|pkg\.dev)$`)

	// registryMethods is keyed by the HTTP method and the collection in the path.
	registryMethods = map[string]*method{
		"HEAD manifests": {name: "HeadManifest", callType: registryCall},
		"GET manifests":  {name: "GetManifest", callType: registryCall},
		"GET blobs":      {name: "GetBlob", callType: registryCall},
	}
)

// servePing handles GET /v2/, which clients use to discover how to authenticate. It applies the latency
// but does not log the call.
func (e *Emulator) servePing(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Docker-Distribution-API-Version", "registry/2.0")
	return e.sleep(r.Context(), e.config.Latency)
}

// serveRegistry answers for the registry that the Host header names.
func (e *Emulator) serveRegistry(w http.ResponseWriter, r *http.Request) error {
	match := registryPath.FindStringSubmatch(r.URL.Path)
	repository, collection, reference := r.Host+"/"+match[1], match[2], match[3]
	m := registryMethods[r.Method+" "+collection]
	if m == nil {
		return errNoRoute(r)
	}
	image := repository + ":" + reference
	if strings.Contains(reference, ":") {
		image = repository + "@" + reference
	}

	call := &Call{Resource: e.tagOf(image)}
	var found *object
	err := e.receiveHTTP(r, m, call, func() (err error) {
		found, err = e.findObject(call, r.Host, image)
		return err
	})
	if err != nil {
		return err
	}
	if collection == "manifests" && !strings.Contains(r.Header.Get("Accept"), string(found.MediaType)) {
		return status.Errorf(codes.NotFound, "The Accept header does not list %s.", found.MediaType)
	}
	w.Header().Set("Content-Type", string(found.MediaType))
	w.Header().Set("Content-Length", strconv.Itoa(len(found.content)))
	w.Header().Set("Docker-Content-Digest", found.Digest.String())
	_, _ = w.Write(found.content) // This fails only if the client has disconnected.
	return nil
}

// tagOf returns the tag that an image's digest was built for, or the image unchanged if there is none.
func (e *Emulator) tagOf(image string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if tag, ok := e.images.tags[image]; ok {
		return tag
	}
	return image
}

func (e *Emulator) findObject(call *Call, host, image string) (*object, error) {
	const permission = "artifactregistry.repositories.downloadArtifacts"
	_, digest, byDigest := strings.Cut(image, "@")
	isForeign := byDigest && (e.images.tags[image] == "" || e.images.objects[digest] == nil)
	switch {
	case e.hasProblem(RegistryOutage, host), host == "index.docker.io" && e.hasProblem(RegistryOutage, "docker.io"):
		return nil, errUnavailable()
	case googleRegistry.MatchString(host) && e.denied(call, permission):
		return nil, errDenied(permission, image)
	case isForeign && call.Method == "HeadManifest" && !e.imageHasProblem(MissingImage, image):
		return foreignManifest(digest)
	case e.imageHasProblem(MissingImage, image), isForeign:
		return nil, status.Errorf(codes.NotFound, "Failed to fetch %q.", image)
	case byDigest:
		return e.images.objects[digest], nil
	}
	return e.tagged(image), nil
}

// foreignManifest describes an image that was built elsewhere. Rollouts accept any digest, so the registry says that it
// exists. It cannot serve the content, which would have to match the digest.
func foreignManifest(digest string) (*object, error) {
	hash, err := v1.NewHash(digest)
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "Invalid digest %q.", digest)
	}
	return &object{Descriptor: v1.Descriptor{MediaType: types.OCIManifestSchema1, Digest: hash}, content: []byte("{}")}, nil
}
