"""The TLS listener under Stripe's own host name, reached by a name override and a trusted CA."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import stripe

from harness.isolation import require_isolation
from harness.processes import PATIENCE_SECONDS, binary, environment
from harness.proxy import start_proxy
from harness.sdks import LANGUAGES, client_command

pytestmark = pytest.mark.isolated


def output_of(*command, settings=None):
    return subprocess.run(
        command,
        env=environment(settings or {}),
        stdout=subprocess.PIPE,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=True,
    ).stdout


def trusting(language, root):
    """What docs/run.md gives for each runtime."""
    match language:
        case "java":
            store = root.with_name("cacerts")
            shutil.copy(
                Path(shutil.which("java")).resolve().parents[1] / "lib/security/cacerts", store
            )
            options = ["-alias", "onceward", "-storepass", "changeit", "-noprompt"]
            output_of("keytool", "-importcert", "-file", root, "-keystore", store, *options)
            return {"JAVA_TOOL_OPTIONS": f"-Djavax.net.ssl.trustStore={store}"}
        case "node":
            return {"NODE_EXTRA_CA_CERTS": str(root)}
        case "go":
            return {"SSL_CERT_FILE": str(root)}
        case "python":
            output_of("mount", "--bind", root, stripe.ca_bundle_path)
            return {}


def test_every_sdk_reaches_the_proxy_under_stripes_name(sandbox, tmp_path):
    require_isolation()
    hosts, root = tmp_path / "hosts", tmp_path / "onceward.pem"
    hosts.write_text("127.0.0.1 localhost api.stripe.com\n")
    # Only this test's mount namespace sees it.
    output_of("mount", "--bind", hosts, "/etc/hosts")

    with start_proxy(sandbox.url, "--tls-listen", "127.0.0.1:443") as proxy:
        root.write_text(output_of(binary(), "ca", settings=proxy.admin_settings()))
        key = {"STRIPE_SECRET_KEY": proxy.create_key().secret}
        for language in LANGUAGES:
            customer, settings = f"cus_{language}", {**key, **trusting(language, root)}
            pay = [*client_command(language), "pay", customer, "1999", "usd"]
            first, second = (json.loads(output_of(*pay, settings=settings)) for _ in range(2))

            assert first == second
            assert sandbox.charged_intents(customer) == [first["id"]]
