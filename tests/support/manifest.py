"""The objects of the Kubernetes manifest."""

import yaml

from support.tools import ROOT

MANIFEST = ROOT / "configs/kubernetes/plumbline.yaml"


def manifest_object(kind):
    return next(each for each in yaml.safe_load_all(MANIFEST.read_text()) if each["kind"] == kind)
