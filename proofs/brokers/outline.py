"""What each part of the proof needs of the others. A mistake here can only make the proof slow."""

from typing import Any

from geeg.extensions.events.predicates import covering_is_sound
from geeg.proofs.brokers.paths import Paths as P
from geeg.proofs.brokers.trees import Brokers as B
from geeg.proofs.brokers.trees import Tree as T

SIDES = (T.a_step_is_along_an_edge, T.an_edge_has_two_sides)
TREE = (*SIDES, T.no_other_edge_joins_them, T.at_most_one_step_leads_anywhere)
FILTERS = (P.what_is_known_was_issued, P.a_table_has_what_was_asked)
TABLE = (*FILTERS, P.sources_mirror_the_table, P.a_key_has_one_source)
MEMBERS = (
    P.a_home_is_what_was_asked,
    P.a_server_has_its_members_subscriptions,
    P.only_what_was_asked_is_gone_or_listens,
)
SLOTS = (P.a_mailbox_is_told_the_truth, P.a_slot_is_its_subscriptions)
EVENTS = (
    P.ordered_events_have_one_origin,
    P.only_what_was_published_is_routed,
    P.events_come_from_servers_that_routed_them,
)
UNREAD = (P.what_is_unread_has_arrived_and_matches, P.slots_keep_each_publishers_order, P.nothing_later_is_delivered)
PARENTS = (P.a_broker_knows_its_parent, P.other_links_are_to_children)
JOINING = (P.a_welcome_opens_a_link, P.the_root_joins_first, P.the_tree_grows_from_its_root)
OWED = (P.what_is_owed_is_wanted, P.what_is_owed_and_routed_is_near, P.what_else_is_owed_is_on_its_way)
SEEN = (P.a_broker_has_only_keys_that_it_has_seen, P.an_offer_is_news)
KEYS = (*SEEN, P.a_key_comes_from_its_subscribers_side, P.a_key_is_seen_after_it_is_offered, P.a_withdrawal_is_final)
SETTLING = (
    P.a_confirmation_holds_until_the_withdrawal,
    P.what_is_confirmed_is_in_the_neighbours_table,
    P.a_coverer_is_confirmed,
    P.a_settled_key_is_confirmed_or_covered,
    P.an_answered_key_is_settled,
)
BEARING = (
    *TREE, *SETTLING[1:], P.a_hop_leads_there, P.a_key_has_one_source, P.the_tree_grows_from_its_root,
    P.neighbours_that_have_joined_are_linked,
)  # fmt: skip

OUTLINE: dict[tuple[Any, ...], tuple[Any, ...]] = {
    (*TABLE, *MEMBERS, P.what_is_owed_is_wanted, P.a_subscriber_is_at_a_broker_that_has_joined): (P.an_offer_is_news,),
    SLOTS: (*TABLE, *MEMBERS, *SEEN, P.a_subscriber_is_at_a_broker_that_has_joined),
    (
        *EVENTS, P.lanes_keep_each_publishers_order, P.nothing_later_has_arrived,
        P.an_event_is_routed_on_its_origins_side_first, P.an_event_moves_away_from_its_origin,
    ): (*TREE, *TABLE, *PARENTS, P.a_key_comes_from_its_subscribers_side),
    UNREAD: (*FILTERS, *MEMBERS, *SLOTS, *EVENTS, P.nothing_later_has_arrived),
    (
        *PARENTS, *JOINING, P.neighbours_that_have_joined_are_linked, P.notes_follow_links,
        P.a_broker_that_is_joining_has_only_its_parents_keys, P.no_broker_rejoins,
    ): (*TREE, T.a_parent_is_the_step_to_the_root),
    (*KEYS, P.a_key_is_offered_once): (*TREE, *TABLE, *MEMBERS, *PARENTS, P.a_coverer_is_confirmed),
    (*SETTLING, P.what_is_offered_is_what_was_asked): (*TABLE, *KEYS, P.a_broker_knows_its_parent, covering_is_sound),
    (P.a_hop_leads_there,): (*TREE, *JOINING, P.a_broker_knows_its_parent, T.a_parent_is_the_step_to_the_root),
    (P.a_bearer_covers_its_key,): (
        *TABLE, P.a_coverer_is_confirmed, P.what_is_offered_is_what_was_asked,
        P.a_broker_has_only_keys_that_it_has_seen, covering_is_sound,
    ),
    (P.a_settled_key_is_borne_beyond_the_link,): (
        *TREE, *FILTERS, *JOINING, *SETTLING, T.a_parent_is_the_step_to_the_root, P.a_broker_knows_its_parent,
        P.a_hop_leads_there, P.a_key_has_one_source, P.a_broker_that_is_joining_has_only_its_parents_keys,
        P.neighbours_that_have_joined_are_linked, P.a_withdrawal_is_final, P.a_broker_has_only_keys_that_it_has_seen,
    ),
    (P.a_settled_key_is_borne_beyond_the_link, B.review): BEARING,
    (P.a_settled_key_is_borne_beyond_the_link, B.on_confirm): (*BEARING, P.a_confirmation_holds_until_the_withdrawal),
    (P.a_settled_key_is_borne_beyond_the_link, B.on_withdraw): (*BEARING, P.a_withdrawal_is_final),
    (P.a_broker_has_only_keys_that_it_has_seen, B.review): (),
    (P.a_listening_key_is_settled,): (
        *TABLE, *MEMBERS, *SLOTS, P.a_subscriber_is_at_a_broker_that_has_joined, P.an_answered_key_is_settled,
        P.a_broker_knows_its_parent,
    ),
    (P.what_is_owed_and_routed_is_near,): (
        *FILTERS, *MEMBERS, *EVENTS, P.what_is_owed_is_wanted, P.a_slot_is_its_subscriptions,
        P.an_event_moves_away_from_its_origin,
    ),
    (P.what_else_is_owed_is_on_its_way,): (
        *SIDES, *FILTERS, P.a_settled_key_is_borne_beyond_the_link, P.a_hop_leads_there, P.a_bearer_covers_its_key,
        P.a_listening_key_is_settled, P.neighbours_that_have_joined_are_linked, P.the_tree_grows_from_its_root,
        P.what_is_owed_is_wanted, P.events_come_from_servers_that_routed_them, P.only_what_was_asked_is_gone_or_listens,
    ),
    (B.read, B.to_mailbox, B.forget): (*MEMBERS, *SLOTS, *UNREAD),
    (B.rest,): (*MEMBERS, *OWED, P.a_slot_is_its_subscriptions),
    (
        B.subscribe, B.unsubscribe, B.leave, B.notify, B.start, B.review, B.retry, B.on_offer, B.on_confirm,
        B.on_withdraw, B.on_publication, B.on_join, B.on_reply,
    ): (*TABLE, P.a_coverer_is_confirmed, P.a_broker_has_only_keys_that_it_has_seen, P.a_broker_knows_its_parent),
}  # fmt: skip
