package approvalui

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/refundgate/refundgate/internal/store"
)

//go:embed templates static
var files embed.FS

// views are the templates and what they load.
type views struct {
	pages  map[string]*template.Template
	assets map[string]asset // by a name that holds the content's digest
}

type asset struct {
	mediaType string
	content   []byte
}

// loadViews serves all the files of one kind in static as one asset, and gives
// each file in templates/pages the layout and every part in templates.
func loadViews() (views, error) {
	v, paths := views{map[string]*template.Template{}, map[string]asset{}}, map[string]string{}
	for kind, mediaType := range map[string]string{"css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8", "svg": "image/svg+xml"} {
		content, err := concatenate("static/*." + kind)
		if err != nil {
			return v, err
		}
		name := fmt.Sprintf("desk-%.6x.%s", sha256.Sum256(content), kind)
		v.assets[name], paths[kind] = asset{mediaType, content}, "/static/"+name
	}
	names, err := fs.Glob(files, "templates/pages/*.html")
	for _, name := range names {
		t := template.New("layout.html").Funcs(functions).Funcs(template.FuncMap{"asset": func(kind string) string { return paths[kind] }})
		if v.pages[strings.TrimSuffix(path.Base(name), ".html")], err = t.ParseFS(files, "templates/*.html", name); err != nil {
			break
		}
	}
	return v, err
}

func concatenate(pattern string) (all []byte, err error) {
	names, err := fs.Glob(files, pattern)
	for _, name := range names {
		content, err := files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		all = append(all, content...)
	}
	return all, err
}

func (v views) serveAsset(w http.ResponseWriter, r *http.Request) {
	a, known := v.assets[r.PathValue("name")]
	if !known {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", a.mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	_, _ = w.Write(a.content) // the browser has gone
}

// page is what a handler shows.
type page struct {
	Name    string // of its file in templates/pages, which defines "main"
	Title   string
	Section string // the path of its entry in the navigation
	Status  int    // 200 if zero
	Data    any    // what "main" is given
	// Live is an address that the browser asks every few seconds, to replace the
	// elements marked data-live. It sends Stamp along, in stampHeader, so that a
	// page can answer 204 without rendering.
	Live, Stamp string
}

const stampHeader = "Desk-Stamp"

// isPoll tells the script's questions from a person opening the page.
func (v *visit) isPoll() bool { return v.Header.Get(stampHeader) != "" }

// frame is what the layout is given.
type frame struct {
	page
	Person   store.Reviewer
	Sections []section
	Sandbox  bool
}

// show renders the whole page first, so that a failure is never half a page.
func (d *Desk) show(v *visit, p page) error {
	var html bytes.Buffer
	if err := d.views.pages[p.Name].Execute(&html, frame{p, v.person, sectionsFor(v.person), d.Sandbox[v.person.Tenant]}); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = html.WriteTo(v.w) // the browser has gone
	return nil
}
