package credentials

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"example.com/queue-metrics-adapter/providers/fault"
)

// maxFileBytes is what a Kubernetes Secret can hold.
const maxFileBytes = 1 << 20

// valueOrigin says where a value that isn't a plain string comes from.
func (s *Store) valueOrigin(value Value) (origin, error) {
	if mistakes := value.Check(); len(mistakes) > 0 {
		return origin{}, invalid(mistakes[0])
	}
	switch {
	case value.SecretKeyRef != nil:
		return s.secretOrigin(*value.SecretKeyRef)
	case value.KeyVault != nil:
		return s.vaultOrigin(*value.KeyVault)
	case value.Env != "":
		return envOrigin(value.Env), nil
	default:
		return fileOrigin(value.File), nil
	}
}

// newValueOrigin makes an origin of a function that reads the value which title names.
func newValueOrigin(title string, read func(context.Context, *Lease) (string, error)) origin {
	return origin{
		key:   title,
		title: title,
		late: fault.New(fault.SecretUnavailable, "%s was not read in time", title).
			WithFix("Check the network between the adapter and where it is kept."),
		fetch: func(ctx context.Context, needs *Lease) (item, error) {
			text, err := read(ctx, needs)
			if err != nil {
				return item{}, err
			}
			if text = trim(text); text == "" {
				return item{}, fault.New(fault.SecretUnavailable, "%s is empty", title).WithFix("Give it a value, or remove the setting that refers to it.")
			}
			return item{text: text, renewal: time.Now().Add(valueLifetime)}, nil
		},
	}
}

func envOrigin(name string) origin {
	title := fmt.Sprintf("environment variable %q", name)
	return newValueOrigin(title, func(context.Context, *Lease) (string, error) {
		text, set := os.LookupEnv(name)
		if !set {
			return "", fault.New(fault.SecretUnavailable, "%s is not set", title).WithFix("Set it where the adapter starts.")
		}
		return text, nil
	})
}

func fileOrigin(path string) origin {
	title := fmt.Sprintf("file %q", path)
	return newValueOrigin(title, func(context.Context, *Lease) (string, error) {
		text, err := readFile(path)
		if err != nil {
			return "", fault.New(fault.SecretUnavailable, "%s can't be read (%v)", title, err).WithFix("Check its path and permissions.")
		}
		return text, nil
	})
}

// readFile reads a small file. Its errors leave out the path.
func readFile(path string) (_ string, err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
	}()
	// Opening a pipe could block for ever, and no deadline would end it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("larger than %d MiB", maxFileBytes>>20)
	}
	return string(data), err
}

// trim drops what editors and shells leave around a value.
func trim(text string) string {
	return strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
}

func invalid(mistake fault.Mistake) *fault.Error {
	return &fault.Error{Reason: fault.InvalidConfig, What: mistake.What, Fix: mistake.Fix}
}
