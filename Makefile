# Each target sets up what it needs under build/, without root. docs/development.md lists them.
PYTHON ?= python3
PREFIX ?= $(HOME)/.local
CUDA := OFF

BUILD := $(CURDIR)/build
TOOLS := $(BUILD)/tools
LIBRARIES := $(BUILD)/libraries
ENV := $(BUILD)/env
DEMO := $(BUILD)/demo
PACKAGING := $(BUILD)/packaging

CMAKE := $(TOOLS)/bin/cmake
CONFIGURE := $(CMAKE) -S . -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH=$(LIBRARIES) \
	-DCMAKE_MAKE_PROGRAM=$(TOOLS)/bin/ninja -DPATCHELF=$(TOOLS)/bin/patchelf \
	-DTALLYMARK_BUNDLE_HIGHWAY=ON
CTEST := $(TOOLS)/bin/ctest --output-on-failure --no-tests=error --progress -j
WITH_PACKAGE := PYTHONPATH=$(BUILD)/release/python $(ENV)/bin/python
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS

cpp_files = $(shell find $(1) -name '*.cc' -o -name '*.h' -o -name '*.cu' -o -name '*.cuh')
ALL_CPP := $(call cpp_files,include src ascend_model python bench tests examples)
PACKAGE_SOURCES := $(call cpp_files,include src ascend_model python) CMakeLists.txt pyproject.toml \
	$(wildcard python/CMakeLists.txt src/cuda/CMakeLists.txt python/tallymark/*.py cmake/* tools/*.py)

.PHONY: demo test sanitize test-install lint format bench install wheel release libraries clean

demo: $(DEMO)/.done
	@$(DEMO)/bin/python examples/demo.py $(if $(FILE),"$(FILE)")

test: release
	$(CTEST) --test-dir $(BUILD)/release
	$(WITH_PACKAGE) -m pytest -q -n auto --maxprocesses 4

# Builds the C++ tests in the folder $(1) with the options $(2), and runs them with the options $(3).
define cpp_tests
	$(CONFIGURE) -B $(BUILD)/$(1) -DTALLYMARK_TESTS=ON $(2)
	$(CMAKE) --build $(BUILD)/$(1) --target tallymark_tests ascend_model_tests ascend_host_tests
	$(CTEST) --test-dir $(BUILD)/$(1) --label-exclude 'install|cuda' $(3)
endef

# Two instruction sets that differ little from their neighbours are left to `make fuzz`. Watching the
# scope of every vector in the kernels would take minutes to compile. They are inlined by force, so
# -Og costs them little speed, and compiles in two thirds of the time.
SKIPPED_TARGETS := |HWY_SSE4|HWY_AVX3
sanitize: $(LIBRARIES)/.done
	$(call cpp_tests,sanitize,-DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -g1 $(SANITIZERS)" \
		-DTALLYMARK_KERNEL_OPTIONS='-Og;-fno-sanitize-address-use-after-scope' \
		-DTALLYMARK_SKIPPED_TARGETS='$(SKIPPED_TARGETS)')

include tests/ascend/targets.mk
include tests/cuda/targets.mk
include tests/stress/targets.mk

test-install:
	tests/install.sh $(PYTHON)

lint: release
	$(ENV)/bin/clang-format --dry-run --Werror $(ALL_CPP)
	$(ENV)/bin/ruff check
	$(ENV)/bin/ruff format --check
	$(ENV)/bin/mypy
	printf '%s\n' $(filter %.cc src/%.cu,$(ALL_CPP)) | \
		xargs -P $$(nproc) -n 1 $(ENV)/bin/clang-tidy --quiet -p $(BUILD)/release

format: $(ENV)/.done
	$(ENV)/bin/clang-format -i $(ALL_CPP)
	$(ENV)/bin/ruff check --select I --fix
	$(ENV)/bin/ruff format

bench: release
	$(WITH_PACKAGE) bench/run.py --cpp-timers $(BUILD)/release/bench/libcpp_timers.so \
		--output $(BUILD)/bench --filter '$(value FILTER)' $(ARGS)

install: $(LIBRARIES)/.done
	$(CONFIGURE) -B $(BUILD)/library -DTALLYMARK_CUDA=$(CUDA)
	$(CMAKE) --build $(BUILD)/library
	$(CMAKE) --install $(BUILD)/library --prefix $(abspath $(PREFIX))

# By way of a source distribution, which must therefore be whole.
wheel: $(PACKAGING)/.done
	rm -rf $(BUILD)/wheel
	$(PACKAGING)/bin/python -m build --outdir $(BUILD)/wheel
	PATH="$(PACKAGING)/bin:$$PATH" auditwheel repair --wheel-dir dist $(BUILD)/wheel/*.whl

release: $(LIBRARIES)/.done $(ENV)/.done
	$(CONFIGURE) -B $(BUILD)/release -DTALLYMARK_TESTS=ON -DTALLYMARK_PYTHON=ON \
		-DPython_EXECUTABLE=$(ENV)/bin/python -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DTALLYMARK_CUDA=OFF
	$(CMAKE) --build $(BUILD)/release

libraries: $(LIBRARIES)/.done

clean:
	rm -rf $(BUILD)

# As in tools/build_backend.py.
FOR_HIGHWAY := 'py-rattler>=0.30' pyyaml 'patchelf>=0.18'

$(TOOLS)/.done:
	$(PYTHON) -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet cmake ninja $(FOR_HIGHWAY)
	touch $@

$(PACKAGING)/.done:
	$(PYTHON) -m venv $(PACKAGING)
	$(PACKAGING)/bin/pip install --quiet auditwheel build $(FOR_HIGHWAY)
	touch $@

# Later builds of GoogleTest need a newer C++ runtime than GCC 12's.
$(LIBRARIES)/.done: $(TOOLS)/.done tools/conda_forge.py
	$(TOOLS)/bin/python tools/conda_forge.py libraries $(LIBRARIES) 'gtest 1.14.*'
	touch $@

# conda-forge's torch is a fraction of the size of PyPI's, which brings CUDA with it.
$(ENV)/.done: $(TOOLS)/.done pyproject.toml
	$(TOOLS)/bin/python tools/conda_forge.py environment $(ENV) 'python 3.12.*' pip pytorch-cpu
	$(ENV)/bin/python -m pip install --quiet --root-user-action=ignore --group dev
	touch $@

$(DEMO)/.done: $(PACKAGE_SOURCES)
	@echo "Building tallymark, which takes some minutes."
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/pip install --quiet .
	touch $@
