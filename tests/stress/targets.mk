# The checks that are too slow for every change, or need other compilers.
FUZZ_MINUTES ?= 20
CLANG ?= clang++
GOOGLETEST ?= /usr/src/googletest
ARM := $(BUILD)/arm-libraries

.PHONY: stress endurance thread-sanitize fuzz test-editable test-oldest-torch test-clang test-arm

# One after another, since the last takes times.
stress:
	$(MAKE) endurance
	$(MAKE) thread-sanitize
	$(MAKE) fuzz
	$(WITH_PACKAGE) bench/contention.py

endurance: release
	FAILING_MALLOC=$(BUILD)/release/tests/cpp/libfailing_malloc.so \
		$(WITH_PACKAGE) -m pytest -q tests/stress

thread-sanitize: $(LIBRARIES)/.done
	$(call cpp_tests,threads,-DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -g1 -fsanitize=thread")

# The differential tests with ever new seeds, under the sanitizers. Status 124 is the timeout's.
fuzz: SKIPPED_TARGETS :=
fuzz: sanitize
	timeout --foreground $(FUZZ_MINUTES)m $(BUILD)/sanitize/tests/cpp/tallymark_tests \
		--gtest_filter='*/*' --gtest_shuffle --gtest_repeat=-1 --gtest_brief=1 \
		--gtest_throw_on_failure; test $$? = 124

# This checks the package, not the kernels, so it has one instruction set and no optimisation.
test-editable:
	$(PYTHON) -m venv --clear $(BUILD)/editable
	CXXFLAGS=-DHWY_COMPILE_ONLY_STATIC SKBUILD_CMAKE_BUILD_TYPE=None \
		$(BUILD)/editable/bin/pip install --quiet --editable . hypothesis pytest
	$(BUILD)/editable/bin/python -m pytest -q tests/python/test_ascend_compile.py README.md

# Its environment has the same Python as the main one, so the module is not built again.
test-oldest-torch: release
	$(TOOLS)/bin/python tools/conda_forge.py environment $(BUILD)/oldest-torch 'python 3.12.*' \
		'pytorch-cpu 2.8.*' hypothesis ml_dtypes pytest
	PYTHONPATH=$(BUILD)/release/python $(BUILD)/oldest-torch/bin/python -m pytest -q \
		tests/python/test_torch*.py tests/python/test_elementwise.py tests/python/test_survival.py

test-clang: $(LIBRARIES)/.done
	$(call cpp_tests,clang,-DCMAKE_CXX_COMPILER=$(CLANG))

test-arm: $(ARM)/.done
	$(call cpp_tests,arm,--toolchain cmake/aarch64.cmake -DCMAKE_PREFIX_PATH=$(ARM) \
		-DTALLYMARK_BUNDLE_HIGHWAY=OFF)

$(ARM)/.done: $(TOOLS)/.done
	$(TOOLS)/bin/python tools/conda_forge.py environment --platform linux-aarch64 $(ARM) \
		'libhwy 1.3.*'
	$(CMAKE) -S $(GOOGLETEST) -B $(ARM)/googletest --toolchain $(CURDIR)/cmake/aarch64.cmake \
		--install-prefix $(ARM) -DBUILD_GMOCK=OFF
	$(CMAKE) --build $(ARM)/googletest --target install
	touch $@
