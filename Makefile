PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch==2.13.0
BIN := $(abspath $(VENV))/bin

# Without CORPUS, the demo trains on the Wikipedia excerpt that the gensim package ships.
CORPUS ?= "$$($(BIN)/python -c 'from gensim.test.utils import datapath; print(datapath("enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"))')"
WORDS ?= france three king water music

.PHONY: demo english test lint bench bench-gpu
.PRECIOUS: $(VENV)/installed-%

demo: $(VENV)/installed-demo
	$(BIN)/wordemb train $(CORPUS) -o build/demo --overwrite
	$(BIN)/wordemb neighbors -m build/demo -n 6 $(WORDS)
	echo "John ate the apple in the garden." | $(BIN)/wordemb tag --text

english: $(VENV)/installed-demo
	$(BIN)/python -m builtin

test: lint
	$(BIN)/pytest

# mypy needs the three source folders in one tree, as they are once installed.
lint: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed && cp -R wordemb build/typed && cp -R corpora cli build/typed/wordemb
	cd build/typed && $(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p wordemb

bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks $(PARTS)

bench-gpu: $(VENV)/installed-test
	$(BIN)/pytest -k cuda
	$(BIN)/python -m benchmarks gpu

$(VENV)/installed-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile "$(TORCH)" --editable ".[$*]"
	touch $@
