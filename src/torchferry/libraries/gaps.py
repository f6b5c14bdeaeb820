"""Whether a class or function of a carried library is certain to fail in a port."""

import ast
from collections.abc import Iterator
from functools import cache

from torchferry.findings import Finding
from torchferry.libraries.converting import library_job
from torchferry.libraries.environment import Library
from torchferry.libraries.recipes import recipe_for
from torchferry.libraries.survey import survey
from torchferry.rewrite.header import SUPPORT_NAME

_ALWAYS_RUN = ("__init__", "forward", "__call__")
_PLAIN = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Return)
_BRANCHES = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.comprehension, ast.Return)


def why_it_fails(library: Library, dotted: str, target: str) -> tuple[str, str] | None:
    """The failing part of `dotted`, and the reason. Converts only the file that defines it."""
    for name, reason in recipe_for(library.name).unsupported.items():
        if (dotted + ".").startswith(name + "."):
            return name, reason
    parts = dotted.split(".")
    for count in range(2, len(parts) + 1):
        package, name = "/".join(parts[: count - 1]), parts[count - 1]
        homes = survey(library).definitions.get(name, ())
        homes = [path for path in homes if path.startswith((package + "/", package + ".py"))]
        if len(homes) == 1 and not library.file_of(".".join(parts[:count])):
            gap = _certain_gaps(library, homes[0], target).get(name)
            if gap is None:
                return None
            api = ".".join(parts[:count])
            return api, f"{api} uses {gap.api} ({gap.path}:{gap.line}). {gap.message}"
    return None


@cache
def _certain_gaps(library: Library, path: str, target: str) -> dict[str, Finding]:
    job, entries = library_job(library, [path], target, SUPPORT_NAME, None)
    findings = job.do(entries[0]).converted.findings
    errors = {f.line: f for f in findings if f.severity == "error" and f.api}
    gaps = {}
    for definition in ast.parse(library.read(path)).body if errors else ():
        if isinstance(definition, ast.ClassDef | ast.FunctionDef):
            for node in _always_run(definition):
                for line in errors.keys() & range(node.lineno, (node.end_lineno or 0) + 1):
                    gaps[definition.name] = errors[line]
    return gaps


def _always_run(definition: ast.ClassDef | ast.FunctionDef) -> Iterator[ast.expr | ast.stmt]:
    yield from definition.decorator_list
    if isinstance(definition, ast.ClassDef):
        yield from definition.bases
        for member in definition.body:
            if isinstance(member, ast.FunctionDef) and member.name in _ALWAYS_RUN:
                yield from _always_run(member)
        return
    for statement in definition.body:
        inner = [node for node in ast.walk(statement) if node is not statement]
        if isinstance(statement, _PLAIN):
            if not any(isinstance(node, _BRANCHES) for node in inner):
                yield statement
        elif any(isinstance(node, ast.Return) for node in inner):
            return
