"""Makes a project's snapshot, converting only the files whose result may have changed."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from torchferry.libraries import carrying
from torchferry.libraries.cache import building, cache_home, converter_digest, key_of
from torchferry.libraries.selection import Selection
from torchferry.libraries.uses import WithinProject
from torchferry.rewrite import reach
from torchferry.rewrite.file import FileConverter
from torchferry.rewrite.home import Home
from torchferry.rewrite.job import Job
from torchferry.rewrite.output import Output
from torchferry.rewrite.runtime import copied_runtime
from torchferry.scan.source import decode
from torchferry.scan.tree import Tree
from torchferry.settings import Options
from torchferry.targets import load_target

_Record = dict[str, Any]


def refresh(tree: Tree, options: Options, earlier: dict[str, _Record]) -> dict[str, Any]:
    target = load_target(options.to)
    target.check_options(options)
    job, selection = Job.prepare(tree, options, None, False)
    job = replace(job, libraries=WithinProject(selection))
    carried = [(name, each.fingerprint) for name, each in sorted(selection.carried.items())]
    context = key_of(converter_digest(), job.package, carried, sorted(selection.modules))
    lacking = (sorted(selection.missing), sorted(selection.refused.items()))
    files = {}
    for entry in tree.entries:
        file = (tree.root / entry.path).resolve()
        converter = job.converter(entry.path)
        files[str(file)] = _record(converter, file, (context, lacking), earlier.get(str(file)))
    watched = [*selection.environment.folders]
    watched += [each.home / path for each in selection.carried.values() for path in each.files]
    return {
        "root": str(tree.root),
        "files": files,
        "runtime": str(_runtime(job, selection, context)),
        "hides_torch": bool(target.framework),
        "watched": [str(path) for path in watched if path != tree.root],
    }


def _record(
    converter: FileConverter, file: Path, context: object, earlier: _Record | None
) -> _Record:
    """A file's result depends on its text, and on the project's answers to what it asked."""
    raw, around = file.read_bytes(), converter.around
    facts = (around.meets_tensors, around.project_has_tensors, around.lends_torch)
    key = key_of(context, facts, around.is_imported, hashlib.sha256(raw).hexdigest())
    sources: dict[str, Callable[[str], Any]] = {
        "origin": converter.origin,
        "owns": around.owns,
        "has_text": around.has_text,
    }
    is_same = earlier is not None and earlier["key"] == key
    if earlier and is_same and all(sources[s](text) == said for s, text, said in earlier["asked"]):
        return earlier
    asked = set()

    def ask(source: str, text: str) -> Any:
        answer = sources[source](text)
        asked.add((source, text, answer))
        return answer

    # The runtime is importable from the start, so no file needs a locator.
    around = replace(
        around, access=None, owns=partial(ask, "owns"), has_text=partial(ask, "has_text")
    )
    noting = replace(converter, around=around, origin=partial(ask, "origin"), traces_lines=True)
    result, ignored = noting.python(raw), converter.options.ignore
    problems = sum(each.severity != "note" and each.code not in ignored for each in result.findings)
    return {
        "key": key,
        "asked": list(asked),
        "text": decode(result.content)[0] if result.content else None,
        "lines": result.original_lines,
        "problems": problems,
    }


def _runtime(job: Job, selection: Selection, context: str) -> Path:
    """It is whole and never changes, so projects and concurrent runs can share it."""
    target, home = load_target(job.options.to), Home(job.package)
    entry = cache_home() / "runtimes" / key_of(target.name, context, selection.absent)
    if not entry.is_dir():
        with building(entry) as folder:
            output = Output(folder)
            carrying.write(selection, target.name, home.name, home.folder, output, {}, False, None)
            for path, content in copied_runtime(target, home, reach.namespaces()).items():
                output.write(f"{home.folder}/{path}", content)
    return entry / home.folder
