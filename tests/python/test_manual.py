import re
import runpy
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def test_the_manuals_example_runs(clip, noise, tmp_path, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    clip("clip.mp4", "-s", "300x200")
    (tmp_path / "camera.yaml").write_text((ROOT / "samples/wide-6mp.yaml").read_text())
    monkeypatch.chdir(tmp_path)
    seen = []
    names = {"image": noise(2048, 3072), "points": np.array([[10.0, 20.0]]), "model": seen.append}
    Path("example.py").write_text(example.replace('"cuda"', '"cpu"'))
    names = runpy.run_path("example.py", names)
    assert names["straight"].shape == (2048, 3072)
    assert len(seen) == 10
