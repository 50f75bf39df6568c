"""Packs files into a .tar.gz with one top folder. The same files give the same bytes."""

import argparse
import gzip
import tarfile
from pathlib import Path, PurePosixPath


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--into", nargs="+", action="append", metavar=("FOLDER", "FILE"))
    args = parser.parse_args()
    top = PurePosixPath(args.archive.name.removesuffix(".tar.gz"))
    with (
        gzip.GzipFile(args.archive, "wb", compresslevel=6, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for folder, *files in args.into:
            for file in map(Path, files):
                member = tarfile.TarInfo(str(top / folder / file.name))
                member.size = file.stat().st_size
                member.mode = 0o755 if folder in ("bin", "lib") else 0o644
                with file.open("rb") as contents:
                    archive.addfile(member, contents)


if __name__ == "__main__":
    main()
