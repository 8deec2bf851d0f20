"""Settles the layout, and which columns are x and which are values. Where two readings are likely, it asks."""

from collections.abc import Callable, Iterable

from ..batch import Request
from ..errors import RelfitError
from . import headers
from .cells import listed
from .frames import Edges, Grid, header_time
from .head import Head
from .plan import CURVE_KEY, Plan
from .small import SmallTable
from .spelling import Kind
from .table import Table


def is_cloud(table: Table, head: Head) -> bool:
    options = table.options
    if options.layout or options.frames:
        return options.layout == "points"
    if table.cloud or options.z:
        return True
    if options.x or options.y or Kind.LIST in table.kinds.values():
        return False
    if not table.named:
        numeric = [column for column in table.columns if table.kinds[column] is Kind.NUMBER]
        return len(numeric) == 3 and not head.is_sorted(numeric[0]) and not head.is_stepped(numeric[0])
    timed = headers.find(table.columns, headers.TIMES) or sum(map(bool, map(header_time, table.columns))) > 1
    return not timed and all(headers.find(table.columns, [name]) for name in headers.COORDINATES)


class Inference:
    """Each step takes its columns out of `free`."""

    def __init__(self, table: Table, head: Head, request: Request, sigma: bool) -> None:
        self.table, self.head, self.request, self.options = table, head, request, table.options
        self.free = dict.fromkeys(column for column in table.columns if column not in request.ignored)
        self.plan = Plan("", sparse_data=getattr(request, "sparse_data", False))
        self.sigma = sigma
        self.y: str | None = None

    def settle(self, read_table: Callable[..., SmallTable]) -> Plan:
        plan, options = self.plan, self.options
        if self.request.dimensions and options.layout not in (None, "points"):
            raise self._error(
                f"a shape is fitted to points, not to --layout {options.layout}. Leave that out"
            )
        if options.layout == "points" and not self.request.dimensions:
            raise self._error("--layout points needs a shape. Give --model sphere or another")
        if options.frames and not self.request.dimensions:
            plan.grid = Grid.of_table(read_table(options.frames, options), options.weight)
        self._take_named()
        if self.request.dimensions:
            self._points()
        elif options.layout == "lists" or (not options.layout and self._of_kind(Kind.LIST)):
            self._lists()
        elif values := self._row_values():
            self._rows(values)
        else:
            self._point_a_row()
        self.head.require_numbers(plan)
        if self.free:
            plan.assumptions.append(f"not used: {listed(list(self.free))}")
        return plan

    def _error(self, message: str) -> RelfitError:
        return RelfitError(f"{self.table.name}: {message}.")

    def _take(self, columns: Iterable[str | None]) -> list[str]:
        taken = list(dict.fromkeys(column for column in columns if column))
        for column in taken:
            self.free.pop(column, None)
        return taken

    def _take_typed(self, typed: Iterable[str | None], option: str) -> list[str]:
        return self._take([self.table.column(name, option) for name in typed if name])

    def _of_kind(self, *kinds: Kind) -> list[str]:
        return [column for column in self.free if self.table.kinds[column] in kinds]

    def _measured(self) -> list[str]:
        """Numeric columns, but for those whose names say that they are something else."""
        numeric = self._of_kind(Kind.NUMBER)
        aside = headers.UNCERTAINTY | headers.REMARK | headers.FRAME_NUMBER | {"index"}
        return [
            column
            for column in numeric
            if not headers.names_a_key(column) and headers.parse(column).name not in aside
            if not (self.table.named and headers.is_unnamed(column))
        ]

    def _take_named(self) -> None:
        plan, options = self.plan, self.options
        no_key = options.by == ("none",) and not headers.resolve(self.table.columns, "none")
        plan.keys = [] if no_key else self._take_typed(options.by, "--by")
        plan.x = self._take_typed(options.x, "--x")
        self.y = next(iter(self._take_typed([options.y], "--y")), None)
        plan.data = self._take_typed(self.request.data, "the model")
        plan.constants = self._take_typed(self.request.constants, "the model")
        if not (plan.grid and plan.grid.weight is not None):
            plan.weight = next(iter(self._take_typed([options.weight], "--weight")), None)
        plan.sigma = next(iter(self._take_typed([options.sigma], "--sigma")), None)
        if self.sigma and not plan.sigma and (sigma := headers.find(self.free, ["sigma"])):
            (plan.sigma,) = self._take([sigma])
            plan.assumptions.append(f"standard deviations from {sigma}")

    def _points(self) -> None:
        plan, dimensions = self.plan, self.request.dimensions
        plan.layout, plan.grid = "points", None
        given = [
            plan.x[0] if plan.x else None,
            self.y,
            *(self._take_typed([self.options.z], "--z") or [None]),
        ]
        if len(plan.x) > 1:
            found = plan.x
        elif given[0] and given[1] and not given[2] and 2 in dimensions:
            found = [given[0], given[1]]
        else:
            named = [
                typed or headers.find(self.free, [name]) for typed, name in zip(given, "xyz", strict=True)
            ]
            found = [column for column in named if column]
            if not (named[0] and named[1]):
                found = [] if any(given) else self._unnamed_coordinates()
        size = next((size for size in dimensions if size <= len(found)), None)
        if size is None or (size < len(found) and (self.options.z or len(plan.x) > 1)):
            wanted = "--x, --y and --z" if min(dimensions) == 3 else "--x and --y"
            raise self._error(
                f"the shape needs {' or '.join(map(str, sorted(dimensions)))} coordinates, and the columns are "
                f"{listed(self.table.columns)}. Name them with {wanted}"
            )
        plan.x = self._take(found[:size])
        if [headers.parse(column).name for column in plan.x] != list("xyz"[:size]) and not any(given):
            plan.assumptions.append(f"coordinates from {listed(plan.x)}")
        if not self.table.cloud:
            labels = [c for c in self.free if self.table.kinds[c] is Kind.TEXT or headers.names_a_key(c)]
            before = [
                c for c in self._of_kind(Kind.NUMBER) if self.head.precedes(c, plan.x[0]) and c not in found
            ]
            self._keys([*labels, *(column for column in before if self.head.is_stepped(column))])

    def _unnamed_coordinates(self) -> list[str]:
        numeric = self._measured()
        if self.table.named:
            return numeric if len(numeric) <= 3 else []
        labelled = len(numeric) > min(self.request.dimensions) and self.head.is_label(numeric[0])
        if labelled and not self.table.cloud:
            raise self._error(
                f"there is no header, and {numeric[0]} may be a key or a coordinate. "
                f"Give --by {numeric[0]}, or --x {','.join(numeric[: max(self.request.dimensions)])}"
            )
        return numeric[:3]

    def _lists(self) -> None:
        plan = self.plan
        plan.layout = "lists"
        lists = self._of_kind(Kind.LIST)
        if not plan.grid:
            self._axis(
                lists, [c for c in lists if headers.parse(c).name not in headers.UNCERTAINTY | {"weight"}]
            )
        rest = [c for c in self._of_kind(Kind.LIST) if headers.parse(c).name not in headers.TIMES]
        rest = [c for c in rest if headers.parse(c).name not in headers.UNCERTAINTY | {"weight"}]
        plan.values = self._take([self.y or headers.find(rest, headers.VALUE)]) or self._take(rest)
        if len(plan.values) != 1 or any(
            self.table.kinds[c] is not Kind.LIST for c in [*plan.x, *plan.values]
        ):
            raise self._error(
                f"which lists are x and the values, of {listed(self.table.columns)}? Give --x and --y"
            )
        self._curve_a_row()

    def _row_values(self) -> list[str]:
        """The value columns, if the table has a curve a row."""
        plan, layout = self.plan, self.options.layout
        if layout not in (None, "rows"):
            return []
        timed = [column for column in self.free if header_time(column)]
        if not layout and (plan.x or self.y or self.request.predictors != 1 or self._time_column(self.free)):
            return []
        if plan.grid:
            measured = [c for c in self._measured() if headers.parse(c).name not in {*"xyzijk", "weight"}]
            fitting = [columns for columns in (timed, measured) if len(columns) == len(plan.grid)]
            if not layout and fitting and self.table.named and self.head.rows() == len(plan.grid):
                fitting = (
                    fitting if timed or self._of_kind(Kind.TEXT) or len(self.free) > len(measured) else []
                )
                if not fitting:
                    raise self._error(
                        "a frame may be a row or a column. Give --layout rows or --layout columns"
                    )
            if not fitting and (layout or not self.head.may_have_rows(len(plan.grid))):
                raise self._error(
                    f"there are {len(timed or measured):,} columns of values, but {self.options.frames} has "
                    f"{len(plan.grid):,} frames. Check the frames, and name any numeric keys with --by"
                )
            return fitting[0] if fitting else []
        if len(timed) < 2:
            if layout:
                raise self._error(
                    "the headers are not times such as 0.5 or 0-10s. Give the times with --frames"
                )
            return []
        if not layout and [headers.parse(column).name for column in timed[:2]] in (
            ["x1", "x2"],
            ["t1", "t2"],
        ):
            if headers.find(self.free, headers.VALUE):
                return []
            raise self._error(f"{listed(timed, 3)} may be times or labels. Give --frames, or --layout rows")
        others = [column for column in self._measured() if not header_time(column)]
        bare = not any(time and (time[1] is not None or time[2]) for time in map(header_time, timed))
        if not layout and bare and len(others) == 1 and len(self.free) == len(timed) + 1:
            raise self._error(
                f"{others[0]} may be a key or the x of the curves {listed(timed, 3)}. "
                "Give --layout rows or --layout columns"
            )
        return timed

    def _rows(self, values: list[str]) -> None:
        plan = self.plan
        if plan.x or self.y or self.request.predictors > 1:
            raise self._error(
                "--layout rows has one x, in the headers, and no --x or --y. Choose another layout"
            )
        plan.layout, plan.values = "rows", self._take(values)
        plan.grid = plan.grid or Grid.of_headers(self.table.name, values)
        self._curve_a_row()

    def _curve_a_row(self) -> None:
        plan, kinds = self.plan, self.table.kinds
        single = [column for column in plan.data if kinds[column] is not Kind.LIST]
        plan.data = [column for column in plan.data if column not in single]
        plan.constants = list(dict.fromkeys([*single, *plan.constants]))
        if not self.options.by:
            others = {*self.free, *single}
            plan.keys = self._take([c for c in self.table.columns if c in others and self.head.may_be_key(c)])

    def _time_column(self, columns: Iterable[str]) -> str | None:
        columns = [column for column in columns if not header_time(column)]
        for names in (headers.TIME, headers.FRAME_MID, headers.FRAME_START):
            if found := headers.find(columns, names):
                return found
        return None

    def _axis(self, columns: list[str], measured: list[str]) -> None:
        """Chooses x among `columns`."""
        plan, count, unit = self.plan, self.request.predictors, self.table.unit
        if count == 0:
            plan.x = []
        elif plan.x:
            plan.edges = Edges.among(plan.x, unit) if count == 1 and len(plan.x) == 2 else None
            if not plan.edges and len(plan.x) != count:
                raise self._error(
                    f"the model has {count} predictor{'s' * (count > 1)}, but --x names {listed(plan.x)}"
                )
        elif count > 1:
            for names in (
                ["x", "y", "z"],
                ["x1", "x2", "x3"],
                ["i", "j", "k"],
                ["col", "row"],
                ["column", "row"],
            ):
                found = [headers.find(columns, [name]) for name in names[:count]]
                if len(found) == count and all(found) and (self.y or len(measured) > count):
                    plan.x = self._take(found)
                    return
            raise self._error(f"the model has {count} predictors. Name them with --x, of {listed(columns)}")
        elif edges := Edges.among(columns, unit):
            plan.edges = edges
        else:
            plan.x = self._take([self._single_x(columns, measured)])
        if plan.edges:
            plan.x = self._take(plan.edges.columns)

    def _single_x(self, columns: list[str], measured: list[str]) -> str:
        kinds = self.table.kinds
        named = self._time_column(columns) or headers.find(columns, ["x"])
        if named and f"{named} #2" in self.table.columns:
            raise self._error(f"several columns are named {named}. Give each curve its own rows, under a key")
        timed = [column for column in columns if kinds[column] in (Kind.DATE, Kind.CLOCK)]
        if named and kinds[named] is Kind.CLOCK and len(timed) > 1 and self.head.runs_on(timed[0], named):
            raise self._error(
                f"the curves go on over several days. Join {listed(timed)} in one column, or give --x"
            )
        calendar = [
            c for c in columns if headers.parse(c).name in headers.CALENDAR and kinds[c] is not Kind.TEXT
        ]
        varying = [c for c in [*timed, *calendar] if kinds[c] is Kind.LIST or not self.head.is_stepped(c)]
        if found := named or next(iter(varying), None) or self._time_column(self.plan.data):
            return found
        measured = [column for column in measured if headers.parse(column).name not in headers.VALUE]
        has_value = bool(self.y or headers.find(columns, headers.VALUE))
        while (
            len(measured) > 2 - has_value
            and kinds[measured[0]] is Kind.NUMBER
            and self.head.groups(*measured[:2])
        ):
            measured = measured[1:]
        several = len(measured) > 2 and not has_value and kinds[measured[0]] is Kind.NUMBER
        if len(measured) == 2 - has_value or (several and self.head.is_sorted(measured[0])):
            self.plan.assumptions.append(f"x from {measured[0]}")
            return measured[0]
        if len(measured) < 2 - has_value:
            counters = [c for c in columns if headers.parse(c).name in headers.FRAME_NUMBER | {"index"}]
            if found := next(iter([*timed, *calendar, *counters]), None):
                return found
            raise self.head.too_few_numbers()
        raise self._error(f"which of {listed(measured)} is x, and which holds the values? Give --x and --y")

    def _point_a_row(self) -> None:
        plan, head = self.plan, self.head
        if not plan.grid:
            self._axis(list(self.free), self._measured())
        elif not plan.x:
            # The table's own times only show that the rows are in the frames' order.
            plan.x = self._take(
                [self._time_column(self.free) or headers.find(self.free, headers.FRAME_NUMBER)]
            )
        axis = plan.x or [self._time_column(plan.data) or next(iter(plan.data[-1:]), self.table.columns[0])]
        plan.values = self._take([self.y] if self.y else self._values(axis[0]))
        layout = self.options.layout or ("long" if len(plan.values) == 1 else "columns")
        if layout == "long" and len(plan.values) > 1:
            raise self._error(f"which of {listed(plan.values)} holds the values? Give --y")
        if layout == "columns" and not self.request.predictors and not self._time_column(plan.data):
            raise self._error(f"which of {listed(plan.values)} holds the values? Give --y")
        plan.layout = layout
        if layout == "long" and not self.y and headers.parse(plan.values[0]).name not in headers.VALUE:
            plan.assumptions.append(f"values from {plan.values[0]}")
        for column in self._of_kind(Kind.TEXT):
            between = head.precedes(plan.values[0], column) and head.precedes(column, plan.values[-1])
            if between and not self.options.by and headers.parse(column).name not in headers.REMARK:
                raise head.no_number(column)
        timed = headers.parse(axis[0]).name != "x"
        after = head.precedes(plan.values[0], axis[0])
        self._keys(
            column
            for column in self.free
            if headers.parse(column).name not in headers.TIMES - headers.CALENDAR
            if self.table.kinds[column] is not Kind.NUMBER
            or headers.names_a_key(column)
            or (timed and headers.parse(column).name in headers.COORDINATES)
            or (head.precedes(column, axis[0]) != after and headers.parse(column).name != "weight")
        )
        if layout == "columns" and CURVE_KEY in plan.keys:
            raise self._error(
                f"this layout adds the key {CURVE_KEY}, which is a column too. Rename it, or give --y"
            )

    def _values(self, axis: str) -> list[str]:
        head, name = self.head, lambda column: headers.parse(column).name
        measured = [column for column in self._measured() if name(column) not in headers.TIMES]
        no_weight = [column for column in measured if name(column) != "weight"]
        measured = no_weight if no_weight or self.plan.framed else measured
        located = headers.find(measured, ["x"]) and name(axis) != "x"
        if located and all(name(column) in headers.COORDINATES for column in measured) and len(measured) > 1:
            if not self.options.layout:
                raise self._error(
                    f"which of {listed(measured)} holds the values? Give --y, or --layout columns"
                )
        elif located and len(measured) > 1:
            measured = [column for column in measured if name(column) not in headers.COORDINATES]
        value = headers.find(measured, headers.VALUE - {"y"}) or headers.find(measured, ["y"])
        if value and self.options.layout != "columns":
            return [c for c in measured if headers.as_written(c) == value]
        after = [column for column in measured if not head.precedes(column, axis)]
        varying = [column for column in measured if not head.is_stepped(column)]
        before = [column for column in varying if head.precedes(column, axis)]
        values = (
            after
            if after and (not before or set(after) & set(varying) or not head.is_stepped(after[0]))
            else before
        )
        values = values or measured[-1:]
        if not values:
            raise head.too_few_numbers()
        # A curve may bear a name that is usually a key's or an error's, such as SE or Mouse.
        among = [
            c
            for c in self._of_kind(Kind.NUMBER)
            if head.precedes(values[0], c) and head.precedes(c, values[-1])
        ]
        among = [
            c for c in among if name(c) not in headers.TIMES | {"weight", "sigma"} and not head.is_stepped(c)
        ]
        chosen = {*values, *(column for column in among if headers.names_a_key(column))}
        return [column for column in self.table.columns if column in chosen]

    def _keys(self, candidates: Iterable[str]) -> None:
        if not self.options.by:
            self.plan.keys = self._take(self.head.keys(list(candidates), self.plan))
