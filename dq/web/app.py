"""The page's tabs and the API, put together."""

from collections.abc import Sequence
from pathlib import Path

import gradio as gr

from dq.assessor import Assessor
from dq.report.page import MAP_SCRIPT, STYLE, joined_scripts
from dq.web.about_tab import about_tab
from dq.web.api import add_endpoints
from dq.web.api_tab import api_tab
from dq.web.assess_tab import AssessTab
from dq.web.examples import EXAMPLES, Example
from dq.web.loss_tab import loss_tab
from dq.web.origin import Origin
from dq.web.parts import TEMPLATES, part, render
from dq.web.routes import result_routes
from dq.web.scan_tab import scan_tab
from dq.web.server import PublicApp
from dq.web.service import Executor, Service, run_here
from dq.web.store import Store

_SCRIPTS = "server storage outbox check prices scale_line result page files"


def build_app(
    assessor: Assessor,
    run: Executor = run_here,
    examples: Sequence[Example] = EXAMPLES,
    saved: Path | None = None,
) -> gr.Blocks:
    """Builds the web page and its API, as `dq app` serves them. See docs/app.md.

    Args:
        assessor: The `Assessor` that does the work.
        run: Takes each job and its progress callback, and returns the job's result. By default the
            job runs in this process.
        examples: The pairs that the page offers. By default, synthetic ones.
        saved: The `Path` of a saved result for the page to open on.

    Returns:
        A Gradio app. Its `launch()` serves it on loopback, with its limits and MCP.
    """
    store = Store()
    origin = Origin(saved, store) if saved else None
    for network in assessor.networks.all:
        network.load()  # Slow the first time, and no visitor should wait for it.
    service = Service(assessor, run)
    style = STYLE + (TEMPLATES / "app.css").read_text(encoding="utf-8")
    # The system's own fonts, so that the page asks no other host for anything.
    theme = gr.themes.Default(
        primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"]
    )
    theme.set(body_text_color_subdued="*neutral_500", body_text_color_subdued_dark="*neutral_400")
    script = MAP_SCRIPT + joined_scripts(Path(__file__).with_name("scripts"), _SCRIPTS)
    head = f'<style>{style}</style><script type="module">{script}</script>'
    app = PublicApp(
        "dq: disaster damage from satellite pictures",
        result_routes(store, origin),
        store.expire,
        theme=theme,
        head=head,
    )
    with app:
        part(render("title"))
        with gr.Tab("Assess"):
            AssessTab(service, store, examples, origin.result.key if origin else None)
        with gr.Tab("Scan"):
            scan_tab(service)
        with gr.Tab("Loss"):
            loss_tab(service)
        with gr.Tab("How it works"):
            about_tab(assessor)
        with gr.Tab("API"):
            api_tab()
        add_endpoints(service)
    return app
