package record

import "slices"

// CopyRollback replaces all that r says of a rollback.
func (r *Record) CopyRollback(from Record) {
	r.Pin, r.Left = from.Pin, from.Left
	r.RolledBackImages, r.OtherRolledBackImages = from.RolledBackImages, from.OtherRolledBackImages
}

// RolledBack reports whether a rollback has left the images with this digest.
func (r Record) RolledBack(images string) bool {
	return images == r.RolledBackImages || slices.Contains(r.OtherRolledBackImages, images)
}

// AddRolledBack adds the digest of a set of images to those that a rollback has left.
func (r *Record) AddRolledBack(images string) {
	if images != "" && !r.RolledBack(images) {
		r.OtherRolledBackImages = append(slices.Clone(r.OtherRolledBackImages), images)
	}
}

// AddEarlier notes a revision that a newer one follows, and forgets the oldest.
func (r *Record) AddEarlier(revision Revision) {
	const kept = 4
	others := slices.DeleteFunc(slices.Clone(r.Earlier), func(e Revision) bool { return e.Name == revision.Name })
	others = append(others, revision)
	r.Earlier = others[max(0, len(others)-kept):]
}

// ImagesOf returns the digest of an earlier revision's images, or "" if that is not known.
func (r Record) ImagesOf(revision string) string { return r.earlierNamed(revision).Images }

// TagOf returns the tag of an earlier revision's main image, or "" if that is not known.
func (r Record) TagOf(revision string) string { return r.earlierNamed(revision).Tag }

func (r Record) earlierNamed(name string) Revision {
	if i := slices.IndexFunc(r.Earlier, func(e Revision) bool { return e.Name == name }); i >= 0 {
		return r.Earlier[i]
	}
	return Revision{}
}
