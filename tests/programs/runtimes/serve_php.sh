#!/bin/sh
# serve_php.sh OPTION...: records php-fpm, which is already running, as it serves this folder's pages
# behind nginx. It needs PID and network namespaces of its own.
cat >fpm.conf <<CONF
error_log = $PWD/fpm.log
[pages]
listen = 127.0.0.1:9000
pm = static
pm.max_children = 2
pm.max_requests = 100
CONF
cat >nginx.conf <<CONF
pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path .; fastcgi_temp_path .; proxy_temp_path .;
	scgi_temp_path .; uwsgi_temp_path .;
	server {
		listen 127.0.0.1:8080;
		location / {
			fastcgi_pass 127.0.0.1:9000;
			fastcgi_param REQUEST_METHOD GET;
			fastcgi_param SCRIPT_FILENAME $PWD\$uri;
		}
	}
}
CONF
pages=$(seq 150 | sed 's,.*,http://127.0.0.1:8080/page_[a-c].php,')
ip link set lo up
php-fpm8.2 -n --allow-to-run-as-root --fpm-config fpm.conf "$@"
nginx -p "$PWD" -e nginx.log -c nginx.conf -g 'user root;'
# shellcheck disable=SC2086
"$PLUMBLINE" record -q -a -o p.json -- \
	curl --silent --fail --noproxy '*' $pages
