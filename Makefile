BIN := .venv/bin

.PHONY: demo test lint faults install vllm

demo: install
	@$(BIN)/ripplewire demo

test:
	@deploy/bootstrap --dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint:
	@deploy/bootstrap --dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

faults:
	@deploy/bootstrap --dev
	FAULTS=long $(BIN)/pytest tests/faults

install:
	@deploy/bootstrap

vllm:
	@deploy/bootstrap --vllm
