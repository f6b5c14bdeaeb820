"""One run's steps in order: the project's files, the libraries, the runtime and the manifest."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from torchferry.codes import CODES
from torchferry.findings import Finding, Severity
from torchferry.libraries import carrying
from torchferry.libraries.folder import fill
from torchferry.libraries.selection import Selection
from torchferry.manifest import Manifest
from torchferry.rewrite import packaging, reach, runtime
from torchferry.rewrite.job import Done, Job
from torchferry.rewrite.output import Output, Written
from torchferry.scan.tree import Entry
from torchferry.targets import load_target

_EDITS: dict[str, tuple[str, Severity | None, str]] = {
    "kept": ("edited-output", "note", "This file holds edits of yours, which were kept."),
    "merged": ("edited-output", "note", "The source's changes were merged with your edits here."),
    "conflict": (
        "merge-conflict",
        None,
        "The source and your edits change the same lines, and both versions are now in the"
        " output's file. Keep what you want between `<<<<<<< port` and `>>>>>>> source`, and"
        " delete the markers.",
    ),
    "unmerged": (
        "edited-output",
        None,
        "The output's copy holds changes of yours that cannot be merged, so it was kept and may be"
        " out of date. Move it aside, convert again and repeat your edits, or pass --force to"
        " overwrite it.",
    ),
}


class Delivery:
    """Writes nothing if the job has no output."""

    def __init__(
        self, job: Job, selection: Selection, progress: Callable[[int, int], None] | None
    ) -> None:
        self.done: list[Done] = []
        self.written: dict[str, Written] = {}
        self.findings: list[Finding] = []
        self.libraries = carrying.listed(selection)
        self._job = job
        self._selection = selection
        self._progress = progress
        self._has_runtime = False

    def run(self, entries: list[Entry], force: bool) -> None:
        job, is_complete = self._job, False
        # These come last: some list the runtime's packages, and a link may replace a folder.
        last = [e for e in entries if e.path in packaging.BUILD_FILES or e.kind == "link"]
        try:
            self._convert(job, sorted({*entries} - {*last}), len(entries))
            files = self._runtime_files(last)
            if job.output:
                self._write_libraries(job.output, force)
                for path, content in files.items():
                    self.written[path] = job.output.write(path, content)
                job.output.remove_stale({*self.written, *(entry.path for entry in last)})
            inside = f"{job.home.folder}/"
            listed = [path.removeprefix(inside) for path in files if path.startswith(inside)]
            self._convert(replace(job, runtime_files=listed), last, len(entries))
            self.done.sort(key=lambda done: done.path)
            is_complete = True
        finally:
            if job.output and (self.written or is_complete):
                job.output.finish(
                    self._manifest(job.output, is_complete), self.written, is_complete
                )

    def _convert(self, job: Job, entries: list[Entry], total: int) -> None:
        for done in job.run(entries):
            self.done.append(done)
            if done.written:
                self.written[done.path] = done.written
            if self._progress:
                self._progress(len(self.done), total)

    def _runtime_files(self, last: list[Entry]) -> runtime.Files:
        """By their paths in the port."""
        job, home = self._job, self._job.home
        # `setup.py` may use PyTorch too, so it is converted once beforehand.
        done = self.done + [replace(job, output=None).do(entry) for entry in last]
        users = list(self._users_code(job.output)) if job.output else []
        self._has_runtime = bool(self.libraries) or any(e.converted.needs_support for e in done)
        self._has_runtime |= bool(users and job.output and job.output.earlier.support)
        if not self._has_runtime:
            return {}
        self.findings += packaging.unpackaged_runtime(home, bool(self.libraries))
        if not job.output and not home.host:
            return {}
        named = {name for each in done for name in each.namespaces}
        make = runtime.copied_runtime
        if job.options.runtime == "installed":
            make = runtime.installed_runtime
        libraries = ", ".join(f"{each.name} {each.version}" for each in self.libraries)
        wanted = reach.namespaces() if users or libraries else named
        inside = make(load_target(job.options.to), home, wanted, libraries)
        files = {f"{home.folder}/{path}": content for path, content in inside.items()}
        if libraries and home.host and packaging.DATA_LIST not in (entry.path for entry in last):
            files[packaging.DATA_LIST] = packaging.graft(home)
        old_locator = f"{home.name}/locate.py"
        if old_locator not in files and any(runtime.names_locator(u, home) for u in users):
            files[old_locator] = runtime.forwarding_locator(home)
        return files

    def _users_code(self, output: Output) -> Iterator[bytes]:
        """The text of each file that the user has edited or added, if it may use the runtime."""
        runtimes = {self._job.home.folder, output.earlier.support_folder}
        for folder, subfolders, names in os.walk(output.folder):
            here = Path(folder).relative_to(output.folder)
            if "pyvenv.cfg" in names or "conda-meta" in subfolders or here.as_posix() in runtimes:
                subfolders.clear()
                continue
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            for name in names:
                path, file = (here / name).as_posix(), Path(folder, name)
                written = self.written.get(path)
                if written and written.edit is None or not os.access(file, os.R_OK):
                    continue
                is_code = file.suffix.lower() in (".py", ".pyw", ".ipynb") or (
                    not file.suffix and os.access(file, os.X_OK)
                )
                if is_code and file.is_file() and (written or output.is_users(path)):
                    text = file.read_bytes()
                    yield from [text] if b"ferry" in text or b"torch" in text else []

    def _write_libraries(self, output: Output, force: bool) -> None:
        job = self._job
        self.libraries, findings = carrying.write(
            self._selection,
            job.options.to,
            job.package,
            job.home.folder,
            output,
            self.written,
            force,
            self._progress,
        )
        self.findings += findings
        if output.earlier.support_folder not in (None, job.home.folder):
            fill(output.folder / str(output.earlier.support_folder) / carrying.FOLDER, [], force)

    def _manifest(self, output: Output, is_complete: bool) -> Manifest:
        options, home = self._job.options, self._job.home
        if not is_complete:
            return replace(output.earlier, target=options.to, chip=options.chip)
        pins = {each.name: each.version for each in self.libraries}
        name, folder = (home.name, home.folder) if self._has_runtime else (None, None)
        return Manifest(options.to, name, {}, options.chip, pins, folder)


def about_edits(written: dict[str, Written]) -> Iterator[Finding]:
    for path, each in written.items():
        if each.edit:
            code, severity, message = _EDITS[each.edit]
            yield Finding(path, each.line, 1, code, severity or CODES[code].severity, "", message)
