"""What the client can do, resolved once."""

from __future__ import annotations

from typing import Any, NamedTuple

from lsprotocol import types


class Abilities(NamedTuple):
    markdown: bool = False
    definition_links: bool = False
    nested_symbols: bool = False
    folding_limit: int | None = None
    related_information: bool = False
    diagnostic_tags: bool = False
    rule_links: bool = False
    progress: bool = False
    configuration: bool = False
    configuration_registration: bool = False
    watching: bool = False
    hint_refresh: bool = False
    lens_refresh: bool = False
    token_refresh: bool = False
    action_literals: bool = False
    preferred_actions: bool = False
    lazy_actions: bool = False
    applies_edits: bool = False
    shows_documents: bool = False
    versioned_edits: bool = False
    label_offsets: bool = False
    no_active_parameter: bool = False
    snippets: bool = False
    disabled_actions: bool = False
    asks_for_rewrites: bool = False
    offers_choices: bool = False


def abilities_of(capabilities: types.ClientCapabilities) -> Abilities:
    def stated(path: str) -> Any:
        found: Any = capabilities
        for name in path.split("."):
            found = getattr(found, name, None)
        return found

    def has(path: str) -> bool:
        return bool(stated(path))

    formats = [each for each in stated("text_document.hover.content_format") or () if each in list(types.MarkupKind)]
    resolved = stated("text_document.code_action.resolve_support.properties") or ()
    tags = stated("text_document.publish_diagnostics.tag_support.value_set") or ()
    experimental = capabilities.experimental if isinstance(capabilities.experimental, dict) else {}
    return Abilities(
        markdown=next(iter(formats), None) == types.MarkupKind.Markdown,
        definition_links=has("text_document.definition.link_support"),
        nested_symbols=has("text_document.document_symbol.hierarchical_document_symbol_support"),
        folding_limit=stated("text_document.folding_range.range_limit"),
        related_information=has("text_document.publish_diagnostics.related_information"),
        diagnostic_tags=types.DiagnosticTag.Unnecessary in tags,
        rule_links=has("text_document.publish_diagnostics.code_description_support"),
        progress=has("window.work_done_progress"),
        configuration=has("workspace.configuration"),
        configuration_registration=has("workspace.did_change_configuration.dynamic_registration"),
        watching=has("workspace.did_change_watched_files.dynamic_registration"),
        hint_refresh=has("workspace.inlay_hint.refresh_support"),
        lens_refresh=has("workspace.code_lens.refresh_support"),
        token_refresh=has("workspace.semantic_tokens.refresh_support"),
        action_literals=has("text_document.code_action.code_action_literal_support"),
        preferred_actions=has("text_document.code_action.is_preferred_support"),
        # An action is found again by its `data`, which only some clients send back.
        lazy_actions="edit" in resolved and has("text_document.code_action.data_support"),
        applies_edits=has("workspace.apply_edit"),
        shows_documents=has("window.show_document.support"),
        versioned_edits=has("workspace.workspace_edit.document_changes"),
        label_offsets=has(
            "text_document.signature_help.signature_information.parameter_information.label_offset_support"
        ),
        no_active_parameter=has("text_document.signature_help.signature_information.no_active_parameter_support"),
        snippets=has("text_document.completion.completion_item.snippet_support"),
        disabled_actions=has("text_document.code_action.disabled_support"),
        asks_for_rewrites=bool(experimental.get("opgraphRewrite")),
        offers_choices=bool(experimental.get("opgraphChoose")) and has("workspace.apply_edit"),
    )
