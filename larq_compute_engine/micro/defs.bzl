"""Rules for TFLite Micro applications."""

load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

_RESOLVER = Label("//larq_compute_engine/micro:resolver")

def _quote(word):
    return "'%s'" % word.replace("'", "'\\''").replace("$", "$$")

def lce_micro_kernels(name, deps, copts = [], **kwargs):
    """A cc_library of our TFLite Micro kernels.

    Args:
      name: The library.
      deps: The libraries of your TFLite Micro that have its kernel headers.
      copts: More compiler options.
      **kwargs: Passed to cc_library.
    """
    cc_library(
        name = name,
        srcs = [Label("//larq_compute_engine/micro/kernels:micro_ops.cc")],
        hdrs = [Label("//larq_compute_engine/micro/kernels:micro_ops.h")],
        copts = ["-std=c++17"] + copts,
        deps = deps + [Label("//larq_compute_engine/micro/kernels")],
        **kwargs
    )

def lce_op_resolver(
        name,
        models,
        deps,
        namespace = "",
        custom_ops = {},
        custom_op_headers = [],
        tflm_header = None,
        embed = False,
        test = False,
        **kwargs):
    """A cc_library whose header, NAME.h, registers the ops that `models` use.

    Args:
      name: The library.
      models: .tflite files.
      deps: Your TFLite Micro, and the kernels of custom ops, such as an lce_micro_kernels.
      namespace: The C++ namespace of all that is defined.
      custom_ops: For other custom ops, the function that returns a TFLMRegistration*.
      custom_op_headers: Include paths of headers that declare those functions.
      tflm_header: Your micro_mutable_op_resolver.h, to take the method names from.
      embed: Whether the library also holds the models, declared in NAME_models.h.
      test: Whether to embed them and declare NAME_test, which runs each once.
      **kwargs: Passed to cc_library.
    """
    hdrs, srcs = [name + ".h"], []
    words = ["--namespace=" + namespace]
    words += ["--custom_op=%s=%s" % pair for pair in custom_ops.items()]
    words += ["--include=" + header for header in custom_op_headers]
    if embed or test:
        hdrs.append(name + "_models.h")
        srcs.append(name + "_models.cc")
        words.append("--test" if test else "--embed")
    command = ["$(location %s)" % _RESOLVER, "-o $(location %s.h)" % name]
    command += ["$(locations %s)" % model for model in models] + [_quote(word) for word in words]
    if tflm_header:
        command.append("--verify_op_list_against_header=$(location %s)" % tflm_header)
    common = {key: kwargs[key] for key in ["tags", "testonly"] if key in kwargs}
    native.genrule(
        name = name + "_sources",
        srcs = models + ([tflm_header] if tflm_header else []),
        outs = hdrs + srcs + ([name + "_test.cc"] if test else []),
        cmd = " ".join(command) + " >/dev/null",
        tools = [_RESOLVER],
        **common
    )
    copts = ["-std=c++17"] + kwargs.pop("copts", [])
    cc_library(name = name, srcs = srcs, hdrs = hdrs, copts = copts, deps = deps, **kwargs)
    if test:
        cc_test(
            name = name + "_test",
            srcs = [name + "_test.cc"],
            copts = copts,
            deps = [name] + deps,
            **common
        )
