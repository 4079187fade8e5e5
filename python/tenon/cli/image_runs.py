"""Runs an engine that takes images on one file, or on many in turn."""

import argparse
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tenon
from tenon._arrays import Array
from tenon.cli import display, drawing, files, images, photographs
from tenon.cli.results import Result, lines_of, result_of


@dataclass(frozen=True)
class ImageRuns:
    engine: tenon.Engine
    labels: list[str]
    arguments: argparse.Namespace
    advice: str
    """What to add to the error of a run."""

    def one(self, path: Path, name: str) -> tuple[dict[str, Array], Result]:
        """`name` is the file's place among the drawn pictures."""
        pixels = images.decode(path)
        height, width, _ = pixels.shape
        try:
            outputs = self.engine.run(images.as_attached_input(pixels, self.engine.inputs[0]))
        except tenon.InvalidError as error:
            raise tenon.InvalidError(f"{error}{self.advice}") from error
        result: Result = {"file": str(path), "width": width, "height": height}
        result |= result_of(self.engine, outputs, self.labels)
        if folder := self.arguments.draw:
            result["drawn"] = str(drawn := folder / photographs.drawn_name(name))
            drawing.draw(pixels, result.get("boxes") or result.get("classes", []), drawn)
        return outputs, result

    def several(self, paths: list[Path]) -> None:
        """Shows and saves what they give. A file that fails is reported after the rest are done."""
        results: list[Result] = []
        with files.writing_arrays(self.arguments.output) as save:
            for name, outputs, result in self._each(paths):
                results.append(result)
                for key, array in outputs.items():
                    save(f"{display.printable(name)}/{key}", array)
                if not self.arguments.json and "error" not in result:
                    title = f"[{len(results)}/{len(paths)}] {display.printable(result['file'])}"
                    print(title, *lines_of(result), sep="\n")
            display.report(self.arguments, {"results": results}, [])

            failed = [result for result in results if "error" in result]
            for result in failed:
                place = "" if result["file"] in result["error"] else f"'{result['file']}': "
                display.print_error(place + result["error"])
            failure = tenon.Error(f"{len(failed)} of {len(paths)} images failed")
            if len(failed) == len(paths):
                raise failure  # Here, so that an empty archive does not replace an earlier one.
        if failed:
            raise failure

    def _each(self, paths: list[Path]) -> Iterator[tuple[str, dict[str, Array], Result]]:
        """Its name among the others, its outputs, and its result or error."""
        places = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep names)
        root = os.path.commonpath([place.parent for place in places])
        # Results that scroll by on the terminal show the progress themselves.
        is_watched = sys.stdout.isatty() and not self.arguments.json
        with display.progress_bar("images") as progress:
            for done, (path, place) in enumerate(zip(paths, places, strict=True), 1):
                name = str(place.relative_to(root))
                try:
                    outputs, result = self.one(path, name)
                except (tenon.Error, OSError, MemoryError) as error:
                    outputs, result = {}, {"file": str(path), "error": display.reason_of(error)}
                yield name, outputs, result
                if not is_watched:
                    progress(done, len(paths))
