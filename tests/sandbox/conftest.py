import os
from pathlib import Path

os.environ.setdefault("HARBOR_TELEMETRY", "0")
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault(
    "CONTAINERS_REGISTRIES_CONF", str(Path(__file__).with_name("registries.conf"))
)
