/* The supervisor's table, with a model in place of the machine, the disk and the clients. */
#include "supervisor/states.h"

#define WALKS 4000
#define STEPS 60
#define CHAIN_MAX 4
#define ALL_STATES ((S_JUDGED << 1) - 1)

static gboolean only_fails(CordonAction action)
{
    return action == DO_REFUSE || action == DO_REFUSE_JOIN || action == DO_REFUSE_ALLOW ||
           action == DO_REFUSE_SAVE;
}

static gboolean may_fail(CordonAction action)
{
    static const gboolean fallible[CORDON_ACTIONS] = {
        [DO_BOOT] = TRUE,       [DO_CONFIGURE] = TRUE,    [DO_SERVE] = TRUE,
        [DO_STAND_BY] = TRUE,   [DO_SERVE_AGAIN] = TRUE,  [DO_PAUSE] = TRUE,
        [DO_ADOPT] = TRUE,      [DO_CLAIM_DISK] = TRUE,   [DO_ALLOW] = TRUE,
        [DO_PORT] = TRUE,       [DO_OPEN_SERVICE] = TRUE, [DO_COPY] = TRUE,
        [DO_BEGIN_SAVE] = TRUE, [DO_HIBERNATE] = TRUE,    [DO_CARRY_ON] = TRUE,
    };

    return fallible[action];
}

static CordonState after(CordonState state, CordonKind kind, CordonEvent event)
{
    const CordonTransition *row = cordon_transition_find(state, kind, event);

    if (row != NULL)
        cordon_transition_follow(row, !only_fails(row->action), &state);
    return state;
}

static guint reachable(CordonKind kind)
{
    guint seen = S_NEW;

    for (guint before = 0; before != seen;) {
        before = seen;
        for (CordonState state = S_NEW; state <= S_JUDGED; state <<= 1)
            for (CordonEvent event = ON_NOTHING; event < CORDON_EVENTS; event++)
                seen |= state & seen ? after(state, kind, event) : 0;
    }
    return seen;
}

static void test_no_two_rows_fit_one_case(void)
{
    const CordonTransition *end = cordon_transitions + cordon_n_transitions;

    for (const CordonTransition *one = cordon_transitions; one < end; one++)
        for (const CordonTransition *other = one + 1; other < end; other++)
            g_assert_false(one->event == other->event && (one->states & other->states) &&
                           (one->kinds & other->kinds & ((1U << CORDON_KINDS) - 1)));
}

static void test_every_state_row_and_action_is_reached(void)
{
    gboolean used[CORDON_ACTIONS] = { [DO_REFUSE] = TRUE };
    guint states = 0;

    for (gsize i = 0; i < cordon_n_transitions; i++) {
        const CordonTransition *row = &cordon_transitions[i];
        gboolean reached = FALSE;

        for (CordonKind kind = 0; kind < CORDON_KINDS; kind++)
            reached |= (row->kinds & 1U << kind) && (row->states & reachable(kind));
        g_assert_true(reached);
        used[row->action] = TRUE;
    }
    for (CordonAction action = 0; action < CORDON_ACTIONS; action++)
        g_assert_true(used[action]);
    for (CordonKind kind = 0; kind < CORDON_KINDS; kind++)
        states |= reachable(kind);
    g_assert_cmphex(states, ==, ALL_STATES);
}

/* With no help from the guest or a client. */
static void test_every_state_can_end(void)
{
    for (CordonKind kind = 0; kind < CORDON_KINDS; kind++) {
        for (CordonState state = S_NEW; state <= S_JUDGED; state <<= 1) {
            CordonState signalled = after(state, kind, ON_SIGNAL);

            g_assert_true(after(signalled, kind, ON_LATE) & S_OVER);
            g_assert_true(after(state, kind, ON_FAILURE) & S_OVER);
        }
    }
}

static void test_a_disposable_machine_ends_with_its_owner(void)
{
    for (CordonKind kind = 0; kind < CORDON_KINDS; kind++) {
        for (CordonState state = S_NEW; state <= S_JUDGED; state <<= 1) {
            CordonState orphaned = after(state, kind, ON_OWNER_GONE);

            if (!(state & reachable(kind)))
                continue;
            if (!cordon_kind_is_lasting(kind))
                g_assert_true(after(orphaned, kind, ON_LATE) & S_OVER);
            else if (state >= S_WORKING)
                g_assert_cmphex(orphaned, ==, state);
        }
    }
}

static void test_an_illegal_request_is_refused(void)
{
    g_assert_cmpint(cordon_transition_find(S_NEW, CORDON_KIND_RUN, ON_SETUP)->action, ==,
                    DO_REFUSE);
    g_assert_cmpint(cordon_transition_find(S_READY, CORDON_KIND_RUN, ON_SERVICE)->action, ==,
                    DO_REFUSE);
    g_assert_cmpint(cordon_transition_find(S_WORKING, CORDON_KIND_RUN, ON_BOOT)->action, ==,
                    DO_REFUSE);
    g_assert_cmpint(cordon_transition_find(S_WORKING, CORDON_KIND_RUN, ON_ADOPT)->action, ==,
                    DO_REFUSE);
    for (CordonKind kind = 0; kind < CORDON_KINDS; kind++) {
        for (CordonState state = S_NEW; state <= S_JUDGED; state <<= 1) {
            g_assert_cmpint(cordon_transition_find(state, kind, ON_UNKNOWN)->action, ==, DO_REFUSE);
            g_assert_null(cordon_transition_find(state, kind, ON_NOTHING));
        }
    }
}

/* What the actions have done to the world, kept apart from the state so that the two can differ. */
typedef struct {
    CordonKind kind;
    CordonState state;
    gboolean booted, configured, served;
    gboolean marked, has_work, judged;
    gboolean halted, waiter, timer;
} World;

static void check_action(const World *world, const CordonTransition *row)
{
    gboolean new_disk_of_user =
        world->kind == CORDON_KIND_RUN || world->kind == CORDON_KIND_CREATED;

    if (row->action == DO_BOOT || row->action == DO_STAND_BY)
        g_assert_false(world->booted);
    if (row->action == DO_CONFIGURE)
        g_assert_true(world->booted && !world->configured);
    if (row->action == DO_SERVE || row->action == DO_SERVE_AGAIN)
        g_assert_true(world->configured && !world->served);
    if (row->action == DO_OPEN_SERVICE)
        g_assert_true(world->served && (world->marked || !new_disk_of_user));
    if (row->action == DO_ADMIT || row->action == DO_ALLOW)
        g_assert_true(world->served && !world->halted && world->kind != CORDON_KIND_SEALED);
    if (row->action == DO_CLAIM_DISK || row->action == DO_START_CLOCK)
        g_assert_false(world->halted);
    if (row->action == DO_HIBERNATE || row->action == DO_COPY)
        g_assert_true(row->event == ON_QUIESCED && cordon_kind_is_lasting(world->kind));
    if (row->action == DO_CARRY_ON)
        g_assert_true(world->waiter && !world->halted);
    if (row->action == DO_COPY)
        g_assert_true(world->waiter);
    if (row->action == DO_BEGIN_SAVE)
        g_assert_false(world->waiter);
}

static void act(World *world, CordonAction action)
{
    switch (action) {
    case DO_BOOT:
    case DO_STAND_BY:
        world->booted = TRUE;
        break;
    case DO_CONFIGURE:
        world->configured = world->waiter = TRUE;
        break;
    case DO_SERVE:
    case DO_SERVE_AGAIN:
        world->served = TRUE;
        world->has_work = world->kind == CORDON_KIND_RESUMED || world->kind == CORDON_KIND_SEALED;
        world->waiter = FALSE;
        break;
    case DO_CLAIM_DISK:
        world->marked = TRUE;
        break;
    case DO_OPEN_SERVICE:
        world->has_work = TRUE;
        break;
    case DO_HALT_BUDGET:
    case DO_HALT_TIMEOUT:
        world->halted = TRUE;
        break;
    case DO_CLOSE:
    case DO_LEAVE:
        world->judged = TRUE;
        G_GNUC_FALLTHROUGH;
    case DO_BEGIN_SAVE:
    case DO_STOP:
        world->waiter = world->timer = TRUE;
        break;
    case DO_STOP_SOON:
    case DO_STOP_HALTED:
        world->waiter = FALSE;
        G_GNUC_FALLTHROUGH;
    case DO_STOP_ORPHAN:
    case DO_STOP_OFFLINE:
        world->timer = TRUE;
        break;
    case DO_COPY:
    case DO_GIVE_UP_SAVE:
    case DO_CARRY_ON:
        world->waiter = world->timer = FALSE;
        break;
    default:
        break;
    }
}

static void check_world(const World *world)
{
    const guint slow =
        S_SAVING | S_HALTED_SAVING | S_STOPPING | S_ENDING | S_HALTED_ENDING | S_CLOSING;

    /* No disk with work on it is dropped without a verdict. */
    if (world->state & (S_UNSTARTED | S_UNUSED))
        g_assert_false(world->has_work || world->marked);
    if (world->state == S_JUDGED)
        g_assert_true(world->judged);
    if (world->state & S_OVER)
        return;
    /* The guest is never waited on without a limit, and no client is left waiting for nothing. */
    g_assert_cmpint(world->timer, ==, (world->state & slow) != 0);
    if (world->waiter)
        g_assert_true(world->state & (slow | S_AWAITED));
    if (world->halted)
        g_assert_true(world->state & (S_HALTED | S_HALTED_SAVING | S_HALTED_ENDING | S_CLOSING));
}

static void happen(World *world, CordonEvent event, GRand *random)
{
    const CordonTransition *row;

    if (event == ON_WAITER_GONE)
        world->waiter = FALSE;
    for (int chain = 0; (row = cordon_transition_find(world->state, world->kind, event)); chain++) {
        gboolean done = !only_fails(row->action) &&
                        !(may_fail(row->action) && g_rand_int_range(random, 0, 6) == 0);

        g_assert_cmpint(chain, <, CHAIN_MAX);
        check_action(world, row);
        if (done)
            act(world, row->action);
        event = cordon_transition_follow(row, done, &world->state);
        /* No failure goes unheard. */
        if (!done)
            g_assert_nonnull(cordon_transition_find(world->state, world->kind, event));
    }
    check_world(world);
}

/* Most events end a young machine, so those that would are mostly passed over. */
static CordonEvent pick(const World *world, GRand *random)
{
    for (;;) {
        CordonEvent event = (CordonEvent)g_rand_int_range(random, ON_FAILURE, CORDON_EVENTS);
        const CordonTransition *row = cordon_transition_find(world->state, world->kind, event);
        gboolean mild = row != NULL && row->action != DO_REFUSE &&
                        !(after(world->state, world->kind, event) & S_OVER);

        if (event != ON_UNSAVED && event != ON_REFUSAL &&
            (mild || g_rand_int_range(random, 0, 20) == 0))
            return event;
    }
}

static void test_random_walks_keep_the_promises(void)
{
    guint visited = S_NEW;

    for (guint32 seed = 0; seed < WALKS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        World world = { .kind = seed % CORDON_KINDS, .state = S_NEW };

        for (int step = 0; step < STEPS && !(world.state & S_OVER); step++) {
            happen(&world, pick(&world, random), random);
            visited |= world.state;
        }
    }
    g_assert_cmphex(visited, ==, ALL_STATES);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/states/one-row", test_no_two_rows_fit_one_case);
    g_test_add_func("/states/reached", test_every_state_row_and_action_is_reached);
    g_test_add_func("/states/can-end", test_every_state_can_end);
    g_test_add_func("/states/owner", test_a_disposable_machine_ends_with_its_owner);
    g_test_add_func("/states/illegal", test_an_illegal_request_is_refused);
    g_test_add_func("/states/walks", test_random_walks_keep_the_promises);
    return g_test_run();
}
