"""The sidebar. It is worked out here because Sphinx's own takes time in proportion to the pages squared."""

from dataclasses import dataclass, field

from sphinx import addnodes
from sphinx.environment import BuildEnvironment

from ilref.manual import groups
from ilref.spec.entries import page_of
from ilref.spec.store import Record

UNORDERED = 1000


@dataclass
class Item:
    title: str
    page: str = ""
    anchor: str = ""
    children: list["Item"] = field(default_factory=list)
    is_code: bool = False


def parts(env: BuildEnvironment) -> list[Item]:
    """The table of contents. Within a part, pages follow the `order` in their front matter, then their names."""
    found = []
    for tree in env.tocs[env.config.root_doc].findall(addnodes.toctree):
        pages = sorted(tree["includefiles"], key=lambda page: float(env.metadata[page].get("order", UNORDERED)))
        if pages:
            found.append(Item(tree["caption"], children=[Item(env.titles[page].astext(), page) for page in pages]))
    return found


def sidebar(env: BuildEnvironment, page: str, record: Record | None) -> list[Item]:
    """The table of contents, opened at an overview's groups, or at the entries beside `record`."""
    contents = parts(env)
    overview = groups.OVERVIEW_OF_KIND[record["kind"]] if record else page
    for item in (item for part in contents for item in part.children if item.page == overview):
        for group, members in groups.groups(overview).items():
            heading = Item(groups.title_of(group), overview, groups.anchor_of(group))
            if record and group == groups.group_of(record):
                heading.children = [Item(member["name"], page_of(member["id"]), is_code=True) for member in members]
            item.children.append(heading)
    return contents


def neighbours(env: BuildEnvironment, page: str) -> tuple[Item | None, Item | None]:
    """The pages before and after one in the table of contents."""
    order = [item for part in parts(env) for item in part.children]
    for before, item, after in zip([None, *order], order, [*order[1:], None], strict=False):
        if item.page == page:
            return before, after
    return None, None
