"""`--require`: WebPPL packages with their JavaScript, and Python modules."""

import os
import re
import sys
from collections.abc import Callable
from functools import cached_property
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pywebppl.convert import to_webppl
from pywebppl.runtime import registry
from pywebppl.runtime.disk import Disk
from pywebppl.runtime.errors import WebPPLError, did_you_mean
from pywebppl.runtime.library.files.reading import read_json
from pywebppl.runtime.packages.resolution import is_library, main_file
from pywebppl.runtime.values.types import Value
from pywebppl.session import Session

if TYPE_CHECKING:
    from pywebppl.runtime.packages.modules import Modules

BUILT_IN = {
    "webppl-viz": "viz", "webppl-dp": "dp", "webppl-csv": "csv", "webppl-json": "json",
    "webppl-editor": "editor", "webppl-sample-writer": "webpplSampleWriter",
}  # fmt: skip
FILE_PACKAGES = ("webppl-csv", "webppl-json", "webppl-sample-writer")  # labs adapt these
BUILT_IN_GLOBALS = {"webppl-csv": ("dataFrame", "removeExtraRow")}
NODE_MODULES = (
    "assert child_process crypto fs http https lodash net os path process underscore util".split()
)


def global_name(package: str) -> str:
    """`my-package` is known to a program as `myPackage`."""
    return re.sub(r"-+(.)", lambda match: match[1].upper(), package.rpartition("/")[2].strip("-"))


class Packages:
    """Finds packages and loads them into a session.

    folders: where a package is sought by name.
    """

    def __init__(self, session: Session, program: str, verbose: bool) -> None:
        self.session, self.verbose = session, verbose
        home = Path(os.path.expanduser("~"))
        self.folders = [Path(program).parent / "node_modules", home / ".webppl" / "node_modules"]

    @cached_property
    def _modules(self) -> "Modules":
        from pywebppl.runtime.packages.modules import Modules

        modules = self.session.call(Modules)
        self.session.define("_top", modules.global_object)
        return modules

    def _javascript(self, load: Callable[[], Value]) -> Value:
        """Runs JavaScript, and lets the program see the globals that that sets."""
        variables = self._modules.global_object.properties
        before = variables.copy()
        value = self.session.call(load)
        for name, variable in list(variables.items()):
            if variable is not before.get(name) and registry.lookup(name) is None:
                self.session.define(name, variable)
                self._follow(name)
        return value

    def _follow(self, name: str) -> None:
        """Keeps the program's variable up to date, unless the program makes it its own."""
        from pywebppl.runtime.packages.global_object import Followers

        defined, namespace = self.session.compiler.environment.defined, self.session.namespace
        variable = defined[name]

        def follow(value: Value) -> None:
            if defined[name] is variable or variable.python != defined[name].python:
                namespace[variable.python] = value

        self.session.run.part(Followers)[name] = follow

    def _exports(self, script: Path, is_library: bool = False) -> Value:
        from pywebppl.runtime.packages.headers import for_models

        self._announce(script)
        file = os.path.realpath(script)
        return for_models(self._javascript(lambda: self._modules.exports_of(file, is_library)))

    def require(self, name: str) -> None:
        if name in BUILT_IN:
            self._built_in(name)
        elif name in NODE_MODULES:
            self.session.define(name, self._javascript(lambda: self._modules.require(name, "")))
        elif name.endswith(".py"):
            self.session.define(global_name(Path(name).stem), self._python(Path(name)))
        elif name.endswith(".wppl"):
            self._webppl(Path(name))
        elif name.endswith(".js"):
            self.session.define(global_name(Path(name).stem), self._exports(Path(name)))
        else:
            self._package(self._find(name))

    def _built_in(self, name: str) -> None:
        self.session.define(global_name(name), registry.lookup(BUILT_IN[name]))
        for member in BUILT_IN_GLOBALS.get(name, ()):
            self.session.define(member, registry.lookup(f"{BUILT_IN[name]}.{member}"))

    def _find(self, name: str) -> Path:
        places = [folder / name for folder in self.folders if name[0] != "."] + [Path(name)]
        for place in places:
            if os.path.isfile(place / "package.json"):
                return place
        sought = ", ".join(dict.fromkeys(map(str, places)))
        raise WebPPLError(
            f"cannot find the package {name}: there is no package.json in {sought}",
            did_you_mean(name, BUILT_IN),
        )

    def _package(self, folder: Path) -> None:
        name, main, headers, files = self._manifest(folder)
        is_fork = name in FILE_PACKAGES and os.path.basename(os.path.abspath(folder)) != name
        if name in BUILT_IN and not is_fork:
            return self._built_in(name)
        script = folder / main / "index.js" if (folder / main).is_dir() else folder / main
        script = script if script.suffix in (".js", ".py") else Path(f"{script}.js")
        if script.with_suffix(".py").is_file():
            self.session.define(global_name(name), self._python(script.with_suffix(".py")))
        elif found := main_file(str(folder)):
            self.session.define(
                global_name(name), self._exports(Path(found), is_library(str(folder)))
            )
        for header in headers:
            for field, value in self._header(folder / header).items():
                self.session.define(field, value)
        for file in files:
            self._webppl(folder / file)

    def _header(self, script: Path) -> dict[str, Value]:
        """Its functions, which are global."""
        if script.with_suffix(".py").is_file():
            return self._python(script.with_suffix(".py"))
        from pywebppl.runtime.packages.headers import header_globals

        def load() -> Value:
            exports = self._modules.require(
                os.path.abspath(script), os.path.realpath(script.parent)
            )
            return header_globals(exports, str(script))

        self._announce(script)
        return self._javascript(load)  # type: ignore[no-any-return]

    def _manifest(self, folder: Path) -> tuple[str, str, list[str], list[str]]:
        path = str(folder / "package.json")
        fields = self.session.call(lambda: read_json(self.session.run.part(Disk), path))
        if type(fields) is dict and type(section := fields.get("webppl") or {}) is dict:
            name, main = fields.get("name", folder.resolve().name), fields.get("main") or "index.js"
            headers, files = section.get("headers", []), section.get("wppl", [])
            if type(headers) is type(files) is list:
                if all(type(text) is str and text for text in [name, main, *headers, *files]):
                    return name, main, headers, files
        example = '{"name": "my-package", "webppl": {"wppl": ["library.wppl"]}}'
        raise WebPPLError(f"{path} does not describe a package", f"It should be like {example}")

    def _announce(self, path: Path) -> None:
        if self.verbose:
            self.session.run.output.note(f"loading {path}")

    def _webppl(self, path: Path) -> None:
        self._announce(path)
        compiler = self.session.compiler
        # As at the prompt, its names stay, and its functions may call those of later files.
        mode, compiler.mode = compiler.mode, "interactive"
        compiler.environment.in_package = True
        try:
            self.session.execute(self.session.limits.read_source(str(path)))
        finally:
            compiler.mode, compiler.environment.in_package = mode, False

    def _python(self, path: Path) -> dict[str, Value]:
        """The module's `__all__`, or else its own public functions and its plain constants."""
        self._announce(path)
        name = "pywebppl_package_" + re.sub(r"\W", "_", path.stem)
        spec = spec_from_file_location(name, path)
        if not path.is_file() or spec is None or spec.loader is None:
            raise WebPPLError(f"cannot read {path}: no such file")
        module = sys.modules[name] = module_from_spec(spec)
        if (folder := str(path.resolve().parent)) not in sys.path:
            sys.path.append(folder)  # for the modules beside it
        try:
            spec.loader.exec_module(module)
            names = getattr(module, "__all__", None) or [
                field for field, value in vars(module).items() if _offered(field, value, name)
            ]
            fields = {field: getattr(module, field) for field in names}
        except Exception as error:
            raise WebPPLError(f"loading {path} raised {type(error).__name__}: {error}") from error
        return self.session.call(lambda: to_webppl(fields, self.session))  # type: ignore[no-any-return]


def _offered(name: str, value: Any, module: str) -> bool:
    if name.startswith("_"):
        return False
    if callable(value):
        return getattr(value, "__module__", None) == module and not isinstance(value, type)
    is_array = hasattr(value, "shape") and not isinstance(value, type(sys))
    return is_array or isinstance(value, int | float | str | list | tuple | dict)
