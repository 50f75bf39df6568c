import pytest
from ai_edge_litert import interpreter as litert
from numpy.testing import assert_array_equal

import larq_compute_engine as lce
from larq_compute_engine.errors import PluginError
from larq_compute_engine.tflite.python import delegate
from larq_compute_engine.tflite.python.tests import models


@pytest.mark.parametrize(
    "load", [lambda: litert.load_delegate(lce.delegate_path()), lambda: lce.load_delegate(2)]
)
def test_stock_litert_runs_a_binary_model(load):
    model = models.binary_convolution()
    interpreter = litert.Interpreter(model_content=model, experimental_delegates=[load()])
    interpreter.allocate_tensors()
    x = models.random(1, 5, 6, 64)
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    y = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    assert_array_equal(y, models.binary_convolution_of(x))


def test_a_kernel_can_be_chosen(monkeypatch):
    kernels = delegate.supported_kernels()
    assert delegate.kernel_of(lce.load_delegate()) == kernels[0]
    assert [delegate.kernel_of(lce.load_delegate(kernel=name)) for name in kernels] == kernels
    monkeypatch.setenv("LCE_KERNEL", "reference")
    assert delegate.kernel_of(lce.load_delegate()) == "reference"
    with pytest.raises(ValueError, match="abacus"):
        lce.load_delegate(kernel="abacus")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """An unbuilt checkout is imported, while a package of some version is installed."""
    monkeypatch.setattr(delegate, "_IMPORT_ROOT", tmp_path / "checkout")
    monkeypatch.syspath_prepend(tmp_path)

    def install(version):
        info = tmp_path / f"larq_compute_engine-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: larq-compute-engine\nVersion: {version}\n")
        library = tmp_path / "larq_compute_engine/tflite/kernels/liblce_delegate.so"
        library.parent.mkdir(parents=True)
        library.write_text("built for another machine")
        return library

    return install


def test_an_unbuilt_checkout_borrows_the_installed_library(installed):
    library = installed(lce.__version__)
    assert lce.delegate_path() == str(library)


def test_a_library_of_another_version_is_not_borrowed(installed):
    installed("0.16.0")
    with pytest.raises(PluginError, match=r"has not been built.*pip install"):
        lce.delegate_path()


def test_a_library_that_cannot_be_loaded_is_named(installed):
    library = installed(lce.__version__)
    delegate._library.cache_clear()
    with pytest.raises(PluginError, match=f"cannot load the plug-in: .*{library.name}"):
        lce.load_delegate()
