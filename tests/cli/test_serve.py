"""What `ringscan serve` refuses to start with."""

import socket

import pytest

from ringscan_api.endpoint import Endpoint
from tests.api.processes import command

pytestmark = pytest.mark.realtime


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ((), "--simulate or --rig"),
        (("--rig", "missing.toml"), "missing.toml"),
        (("--simulate", "--host", "0.0.0.0"), "needs TLS"),
    ],
)
def test_wrong_options_are_bad_input(tmp_path, options, named):
    with command(tmp_path, "serve", "--port", 0, *options) as serving:
        assert serving.finish() == 2
    assert named in serving.stderr


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"host": ""}, "needs TLS"),
        ({"host": "::"}, "needs TLS"),
        ({"host": "rig.example.org"}, "needs TLS"),
        ({"tls_key": "key.pem"}, "--tls-cert"),
        ({"tls_cert": __file__}, "cannot be loaded"),
        ({"allowed_hosts": ("*",)}, "no wildcard"),
        ({"allowed_origins": ("*",)}, "no wildcard"),
        ({"allowed_origins": ("https://*.example.org",)}, "no wildcard"),
        ({"allowed_origins": ("null",)}, "not an origin"),
    ],
)
def test_settings_that_would_expose_the_rig_are_refused(settings, named):
    with pytest.raises(ValueError, match=named):
        Endpoint(**{"host": "127.0.0.1", "port": 0} | settings)


def test_an_origin_is_matched_as_a_browser_would_send_it():
    endpoint = Endpoint("127.0.0.1", 0, allowed_origins=("HTTPS://Console.example.org:443/",))
    assert endpoint.origins == ("https://console.example.org",)


def test_a_port_that_is_taken_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with command(tmp_path, "serve", "--simulate", "--port", port) as serving:
            assert serving.finish() == 1
    assert f"port {port}" in serving.stderr
