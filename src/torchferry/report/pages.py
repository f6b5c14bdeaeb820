"""Fills the HTML templates. Every value is escaped, so users' text stays text."""

from torchferry import __version__


def render_page(template: str, **values: object) -> str:
    """The page that `templates/<template>` makes of `values`."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("torchferry.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    page = environment.get_template(template).render(torchferry_version=__version__, **values)
    # A file name that is not UTF-8 reaches us with surrogates, which no encoder accepts.
    return page.encode("utf-8", "backslashreplace").decode("utf-8")
