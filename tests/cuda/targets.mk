# The targets that need nvcc. docs/cuda.md describes them.
GPU := $(BUILD)/gpu
GPU_KIT := $(BUILD)/gpu-kit
GPU_TARGETS := _core tallymark cuda_gpu_tests gpu_histogram
GPU_TESTS := $(GPU)/tests/cuda/cuda_gpu_tests --gtest_brief=1
GPU_SANITIZERS := gpu-memcheck gpu-racecheck gpu-synccheck
# A step that hangs or is slow still ends, and leaves its report.
GPU_LIMIT := timeout --foreground --signal INT --kill-after 30s 7m
GPU_PYTHON := PYTHONPATH=$(GPU)/python $(GPU_LIMIT) $(PYTHON)

.PHONY: cuda gpu-kit gpu-check gpu-build gpu-test gpu-cpp-tests gpu-python-tests gpu-bench \
	$(GPU_SANITIZERS)

# Needs no GPU. It shares the release folder, so the CPU target is not compiled again.
cuda: release
	$(CONFIGURE) -B $(BUILD)/release -DTALLYMARK_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=90-real
	$(CMAKE) --build $(BUILD)/release --target $(GPU_TARGETS)
	$(WITH_PACKAGE) -c 'import tallymark as tm; assert tm._core.cuda; print(tm.info())'

gpu-kit: $(GPU_KIT)/.done

# It has no prerequisite, so that a copy of it is enough on a machine with no network.
$(GPU_KIT)/.done:
	$(MAKE) $(LIBRARIES)/.done
	$(TOOLS)/bin/pip install --quiet --upgrade --target $(GPU_KIT)/python 'nanobind>=3.1,<4'
	cp -r $(LIBRARIES)/include $(LIBRARIES)/lib $(GPU_KIT)
	touch $@

# A step that fails does not keep the others from reporting.
gpu-check: gpu-build
	$(MAKE) --keep-going -j1 gpu-test gpu-bench

# With the machine's own tools. A newer compiler's warnings must not stop it. The CPU target is only
# the tests' reference here, so one instruction set will do.
gpu-build: export PYTHONPATH := $(GPU_KIT)/python
gpu-build: $(GPU_KIT)/.done
	cmake -S . -B $(GPU) -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH=$(GPU_KIT) \
		-DTALLYMARK_CUDA=ON -DTALLYMARK_TESTS=ON -DTALLYMARK_PYTHON=ON \
		-DPython_EXECUTABLE=$$(command -v $(PYTHON)) -DCMAKE_CXX_FLAGS='-w -DHWY_COMPILE_ONLY_STATIC' \
		-DCMAKE_CUDA_FLAGS='-w -lineinfo' -DCMAKE_CUDA_ARCHITECTURES=$(or $(CUDAARCHS),native)
	cmake --build $(GPU) --target $(GPU_TARGETS)

gpu-test:
	$(MAKE) --keep-going -j --output-sync gpu-cpp-tests gpu-python-tests $(GPU_SANITIZERS)

gpu-cpp-tests:
	$(GPU_LIMIT) $(GPU_TESTS)

gpu-python-tests:
	$(GPU_PYTHON) -m pytest -q tests/cuda --gpu

# Some tests provoke errors of the runtime. CUB's own kernels are checked for memory alone.
$(GPU_SANITIZERS): gpu-%:
	TALLYMARK_FEW_TRIALS=1 $(GPU_LIMIT) compute-sanitizer --tool $* --error-exitcode 1 \
		--report-api-errors no --print-limit 10 $(if $(filter-out memcheck,$*),--kernel-name-exclude kns=3cub) \
		$(GPU_TESTS) --gtest_filter='-CudaLarge.*'

gpu-bench:
	$(GPU_PYTHON) bench/gpu.py --cub $(GPU)/bench/libgpu_histogram.so $(ARGS)
