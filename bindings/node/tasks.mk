.PHONY: build-node build-next-app test-node soak-node lint-node declarations-node

NODE_SOURCES := bindings/node examples/race/racer.mjs examples/node-distributed benches/node \
	examples/express examples/fastify examples/hono examples/koa examples/one-quota/server.mjs examples/openai/worker.mjs

build-node:
	@$(NEED) command cc build-essential
	@$(NEED) command node nodejs
	node bindings/node/build.mjs

build-next-app: build-node node_modules/.package-lock.json
	node bindings/node/test/web/next/build.mjs

test-node: build-next-app http-cases
	node --test --test-reporter=spec bindings/node/test/*.test.mjs
	$(HTTP_CASES) node bindings/node/test/web/express.mjs express
	$(HTTP_CASES) node bindings/node/test/web/express.mjs express4
	$(HTTP_CASES) node bindings/node/test/web/fastify.mjs
	$(HTTP_CASES) node bindings/node/test/web/nestjs.mjs express
	$(HTTP_CASES) node bindings/node/test/web/nestjs.mjs fastify
	$(HTTP_CASES) --no-proxy-setting node bindings/node/test/web/koa.mjs
	$(HTTP_CASES) --no-proxy-setting node bindings/node/test/web/hono.mjs
	$(HTTP_CASES) --no-proxy-setting node bindings/node/test/web/next/start.mjs
	$(HTTP_CASES) --basic node bindings/node/test/web/express-rate-limit.mjs
	for name in express fastify hono koa; do python3 tests/http/example.py / 5 node examples/$$name/server.mjs; done

soak: soak-node
soak-node: build-node servers
	SOAK=1 node --test --test-reporter=spec bindings/node/test/hosts.test.mjs

# The manual's examples use the web frameworks.
test-languages: node_modules/.package-lock.json

NODE_DECLARATIONS := node bindings/node/build.mjs --declarations | \
	node_modules/.bin/prettier --config bindings/node/.prettierrc.json --parser typescript

declarations-node: node_modules/.package-lock.json
	$(NODE_DECLARATIONS) >bindings/node/types/addon.d.ts

lint-node: build-node node_modules/.package-lock.json benches/node/node_modules/.package-lock.json
	node_modules/.bin/eslint --config bindings/node/eslint.config.mjs --max-warnings 0 $(NODE_SOURCES)
	node_modules/.bin/prettier --config bindings/node/.prettierrc.json --check $(NODE_SOURCES)
	@$(NODE_DECLARATIONS) | diff -u bindings/node/types/addon.d.ts - || \
		{ echo "error: bindings/node/types/addon.d.ts is stale: run make declarations-node" >&2; exit 1; }
	node_modules/.bin/tsc --project bindings/node

node_modules/.package-lock.json: package-lock.json
	@$(NEED) command node nodejs
	@$(NEED) command npm npm
	@echo "Installing the linters and the web frameworks into node_modules" >&2
	npm ci --include=dev --ignore-scripts --no-audit --no-fund
