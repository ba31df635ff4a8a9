.PHONY: lint-includes
lint-all: lint-includes

lint-includes:
	@sh tests/lint/includes.sh
