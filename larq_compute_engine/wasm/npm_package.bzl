"""A folder that `npm pack` accepts."""

def _npm_package(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run_shell(
        inputs = ctx.files.srcs + ctx.files.data + [ctx.file.tsconfig],
        tools = [ctx.file._node, ctx.file._tsc],
        outputs = [folder],
        command = '"$1" "$2" --project "$3" --outDir "$4" && out="$4" && shift 4 && cp "$@" "$out"',
        arguments = [
            file.path
            for file in [ctx.file._node, ctx.file._tsc, ctx.file.tsconfig, folder] + ctx.files.data
        ],
        mnemonic = "TypeScript",
        progress_message = "Compiling the TypeScript of %s" % ctx.label.name,
    )
    return [DefaultInfo(files = depset([folder]))]

npm_package = rule(
    implementation = _npm_package,
    attrs = {
        "data": attr.label_list(allow_files = True, doc = "Copied to the top of the folder."),
        "srcs": attr.label_list(allow_files = [".ts"]),
        "tsconfig": attr.label(allow_single_file = True, mandatory = True),
        "_node": attr.label(allow_single_file = True, default = "@javascript_tools//:node"),
        "_tsc": attr.label(
            allow_single_file = True,
            default = "@javascript_tools//:node_modules/typescript/lib/tsc.js",
        ),
    },
)
