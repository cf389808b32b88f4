package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/wholecall/wholecall/interop/cmd/child"
)

// A proxy is one of those compared.
type proxy struct {
	name  string
	start func(context.Context) (*child.Process, error)
}

// proxies lists them, with the yardstick first.
func (b *bench) proxies() []proxy {
	list := []proxy{{"httputil.ReverseProxy", func(ctx context.Context) (*child.Process, error) { return b.startRole(ctx, plainRole) }}}
	nginx, err := exec.LookPath("nginx")
	if err != nil {
		nginx, err = exec.LookPath("/usr/sbin/nginx")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench: nginx is skipped: it is neither on PATH nor in /usr/sbin")
	} else {
		list = append(list, proxy{"nginx", func(ctx context.Context) (*child.Process, error) { return b.startNginx(ctx, nginx) }})
	}
	return append(list, proxy{"wholecall", func(ctx context.Context) (*child.Process, error) {
		return b.workspace.Serve(ctx, b.upstream.server.URL, b.variables...)
	}})
}

// nginxConfig runs one process, so that there is only one to measure. It speaks HTTP/1.1 to any upstream.
const nginxConfig = `daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
worker_rlimit_nofile %[1]d;
events { worker_connections %[1]d; }
http {
	access_log off;
	client_body_temp_path temp;
	proxy_temp_path temp;
	fastcgi_temp_path temp;
	uwsgi_temp_path temp;
	scgi_temp_path temp;
	upstream provider { server %[2]s; keepalive 256; }
	server {
		listen %[3]s;
		location / {
			proxy_pass %[4]s://provider;
			proxy_http_version 1.1;
			proxy_set_header Connection "";
			proxy_buffering off;
			proxy_request_buffering off;
			proxy_read_timeout 10m;
		}
	}
}
`

func (b *bench) startNginx(ctx context.Context, program string) (*child.Process, error) {
	dir, err := b.workspace.Home()
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0") // nginx cannot pick a port itself
	if err != nil {
		return nil, err
	}
	free.Close()
	file := filepath.Join(dir, "nginx.conf")
	scheme, _, _ := strings.Cut(b.upstream.server.URL, ":")
	config := fmt.Appendf(nil, nginxConfig, 2*(b.streams+b.clients)+512, b.upstream.server.Listener.Addr(), free.Addr(), scheme)
	if err := os.WriteFile(file, config, 0o600); err != nil {
		return nil, err
	}
	process, err := b.workspace.Start(ctx, exec.Command(program, "-e", "stderr", "-p", dir, "-c", file), "http://"+free.Addr().String())
	if err != nil {
		return nil, err
	}
	// The pid file is written once the port is nginx's own.
	for range 400 {
		if _, err := os.Stat(filepath.Join(dir, "nginx.pid")); err == nil {
			return process, nil
		}
		time.Sleep(25 * time.Millisecond)
	}
	return nil, errors.Join(errors.New("it did not start"), process.Stop())
}
