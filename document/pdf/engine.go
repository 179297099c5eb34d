// Package pdf is the PDF engine for a [document.Reader]: PDFium, the engine of
// Chrome, compiled to WebAssembly.
//
// Each file gets a new instance of the engine, which sees no file system,
// network or environment, has a memory limit and a deadline, and is thrown away
// afterwards. Only a few instances run at once.
//
// The sandbox protects the worker. It does not make the text true: a PDF can
// hold text that differs from what its pages show.
package pdf

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sync/semaphore"

	"github.com/toolloop/toolloop/document"
	"github.com/toolloop/toolloop/tool"
)

const (
	wasmPageBytes = 64 << 10
	maxWasmPages  = 1 << 16
)

// Options configure an [Engine]. Each has a default.
type Options struct {
	// CacheDir keeps the compiled engine between processes, which saves several
	// seconds on the first PDF. It holds machine code, so it must belong to the
	// worker's user, and is ignored if others can write to it. By default nothing is kept.
	CacheDir string
	// MemoryBytes limits one instance. The default is 384 MiB.
	MemoryBytes int64
	// Timeout limits the work on one file. The default is two minutes.
	Timeout time.Duration
	// Concurrency is how many instances run at once. The default is 2. A long
	// file uses up to four of them, if they are idle.
	Concurrency int
}

// An Engine reads PDFs. It is safe for concurrent use.
type Engine struct {
	opts  Options
	slots *semaphore.Weighted

	once     sync.Once
	compiled chan struct{} // closed once pool and err are set
	pool     pdfium.Pool
	err      error
}

var _ document.PDFEngine = (*Engine)(nil)

// New returns an Engine, which costs nothing until it meets a PDF. From then on
// it keeps its compiled code for the life of the process, so share one.
func New(opts Options) *Engine {
	opts.MemoryBytes = cmp.Or(max(opts.MemoryBytes, 0), 384<<20)
	opts.Timeout = cmp.Or(max(opts.Timeout, 0), 2*time.Minute)
	opts.Concurrency = cmp.Or(max(opts.Concurrency, 0), 2)
	return &Engine{opts: opts, slots: semaphore.NewWeighted(int64(opts.Concurrency)), compiled: make(chan struct{})}
}

// compile belongs to no call, so a caller that gives up does not waste the work.
func (e *Engine) compile() {
	defer close(e.compiled)
	if config, err := e.cachedConfig(); err == nil {
		if e.pool, e.err = e.newPool(config); e.err == nil {
			return
		}
	}
	// A cache that is absent, read-only or damaged costs only time.
	e.pool, e.err = e.newPool(e.config())
}

func (e *Engine) config() wazero.RuntimeConfig {
	return wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(uint32(min(e.opts.MemoryBytes/wasmPageBytes, maxWasmPages))).
		WithCloseOnContextDone(true)
}

// cachedConfig refuses a directory that others can write to, since what is
// found there runs outside the sandbox. Processes can share one: wazero renames
// each entry into place.
func (e *Engine) cachedConfig() (wazero.RuntimeConfig, error) {
	if err := os.MkdirAll(e.opts.CacheDir, 0o700); err != nil {
		return nil, err
	}
	if info, err := os.Stat(e.opts.CacheDir); err != nil || runtime.GOOS != "windows" && info.Mode()&0o022 != 0 {
		return nil, cmp.Or(err, os.ErrPermission)
	}
	cache, err := wazero.NewCompilationCacheWithDir(e.opts.CacheDir)
	if err != nil {
		return nil, err
	}
	return e.config().WithCompilationCache(cache), nil
}

func (e *Engine) newPool(config wazero.RuntimeConfig) (pdfium.Pool, error) {
	ctx := experimental.WithMemoryAllocator(context.Background(), experimental.MemoryAllocatorFunc(newMemory))
	return webassembly.Init(webassembly.Config{
		Context:       experimental.WithCompilationWorkers(ctx, min(runtime.GOMAXPROCS(0), 4)),
		MaxTotal:      -1, // the slots are the limit
		RuntimeConfig: config,
		FSConfig:      wazero.NewFSConfig(), // nil would mount the host's root
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
}

// acquire waits for the compiler and for a slot, with the call's clock stopped.
func (e *Engine) acquire(ctx context.Context) error {
	defer tool.StopClock(ctx)()
	e.once.Do(func() { go e.compile() })
	select {
	case <-e.compiled:
	case <-ctx.Done():
		return ctx.Err()
	}
	if e.err != nil {
		return errStart.because(e.err)
	}
	return e.slots.Acquire(ctx, 1)
}

// A file is a PDF that is open in an instance of its own.
type file struct {
	pdfium.Pdfium
	ref   references.FPDF_DOCUMENT
	pages int
}

func (f *file) page(index int) requests.Page {
	return requests.Page{ByIndex: &requests.PageByIndex{Document: f.ref, Index: index}}
}

// with waits for a slot, opens data, and calls use with the deadline for the file.
func (e *Engine) with(ctx context.Context, data []byte, use func(context.Context, *file) error) error {
	if err := e.acquire(ctx); err != nil {
		return err
	}
	defer e.slots.Release(1)
	limited, cancel := context.WithTimeout(ctx, e.opts.Timeout)
	defer cancel()
	switch err := e.run(limited, data, func(f *file) error { return use(limited, f) }); {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return failure{message: fmt.Sprintf("the file is a PDF that takes more than %s to read: split it", e.opts.Timeout), temporary: true}
	case err != nil:
		return e.explain(err)
	}
	return nil
}

// run opens data in a new instance, calls use, and destroys the instance. The caller holds a slot.
func (e *Engine) run(ctx context.Context, data []byte, use func(*file) error) error {
	instance, err := e.pool.GetInstanceWithContext(context.WithoutCancel(ctx))
	if err != nil {
		return errStart.because(err)
	}
	// Kill interrupts the engine. Close would run more of its code, with no deadline.
	kill := sync.OnceFunc(func() { _ = instance.Kill() })
	defer kill()
	defer context.AfterFunc(ctx, kill)()
	f, err := open(instance, data)
	if err != nil {
		return err
	}
	return use(f)
}

func open(instance pdfium.Pdfium, data []byte) (*file, error) {
	opened, err := instance.OpenDocument(&requests.OpenDocument{File: &data})
	if err != nil {
		return nil, err
	}
	count, err := instance.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return nil, err
	}
	return &file{Pdfium: instance, ref: opened.Document, pages: count.PageCount}, nil
}
