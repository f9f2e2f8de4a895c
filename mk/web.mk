# The page's viewer, which is compiled into the program, and its linter and type checker.

WEB_SCRIPTS := $(wildcard web/*.js)
NODE_BIN := $(BUILD)/node/node_modules/.bin

.PHONY: lint-web

$(BUILD)/user/format/page/page.o: $(WEB_SCRIPTS) web/page.html web/page.css

lint: $(if $(filter $(WEB_SCRIPTS),$(FILES)),lint-web)

lint-web: $(BUILD)/node/installed
	@NODE_PATH=$(abspath $(BUILD)/node/node_modules) $(NODE_BIN)/eslint --max-warnings 0 \
		--config scripts/eslint.config.cjs $(WEB_SCRIPTS)
	@$(NODE_BIN)/tsc --noEmit --allowJs --checkJs --strict --target es2022 \
		--lib es2022,dom,dom.iterable $(WEB_SCRIPTS)
