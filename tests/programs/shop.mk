# A build whose critical path is known: schema, then server, then package.
package: server client
	@sleep 0.2
server: schema
	@sleep 0.6
client:
	@sleep 0.1
schema:
	@sleep 0.5
.PHONY: package server client schema
