/* A Viterbi beam search for the best alignment of a phrase's phones with the latest frames.
 *
 * It is segmental (semi-Markov): each step keeps a path for every frame at which it may have
 * begun, so limits on a phone's duration hold exactly. No score is above zero, so pruning the
 * paths below the beam loses nothing that could have ended above it. */
#include "stages.h"

enum {
    SLOTS = PWW_LONGEST_PHONE,
    /* Non-maximum suppression: a lower peak this soon after a candidate is the same sound again. */
    SUPPRESSION_FRAMES = 12,
    START_SLACK = 6,
    LONGEST_WAIT = 10, /* frames that a peak waits for a path that may beat it */
    SHORTEST_PAUSE = 5, /* frames; a stop consonant's silence is shorter */
    HURRIED_PHONE = 3, /* frames, for a few of a brisk phrase's phones */
    PHONE_VOTE = 5,
    /* Needed on top of a word's phones, so that a short one cannot pass by luck. */
    WORD_OVERHEAD = 4
};

typedef struct {
    int32_t score, frames, evidence_balance;
} path;

void pww_phrase_reset(pww_phrase *phrase) {
    const pww_hit none = {0, 0, 0, 0, PWW_DEAD, PWW_DEAD, 0, 0};
    for (int i = 0; i < phrase->search.step_count; i++) {
        for (int s = 0; s < SLOTS; s++) phrase->paths[i].score[s] = PWW_DEAD;
        phrase->paths[i].live_frames = 0;
    }
    phrase->best_score = phrase->last_score = PWW_DEAD;
    phrase->peak = phrase->judged = phrase->rival = none;
    phrase->peak_age = SUPPRESSION_FRAMES;
    phrase->has_peak = phrase->is_candidate = phrase->is_waiting = 0;
    phrase->quiet_until = phrase->backoff_frames = 0;
}

PWW_INLINE void enter(pww_paths *paths, int slot, path p) {
    if (p.score > PWW_DEAD) paths->live_frames = SLOTS + 1;
    else if (!paths->live_frames) return;
    paths->live_frames--;
    paths->score[slot] = (int16_t)p.score;
    paths->frames[slot] = (uint16_t)p.frames;
    paths->evidence_balance[slot] = (int16_t)p.evidence_balance;
}

/* The best path that leaves a step at the end of this frame. */
PWW_INLINE path leave(const pww_phrase *phrase, const pww_paths *paths, pww_step step,
                      const pww_segments *segments) {
    const path none = {PWW_DEAD, 0, 0};
    if (!paths->live_frames) return none;
    int32_t best = 2 * PWW_DEAD * SLOTS;
    int now = segments->slot, phone = step.phone;
#pragma GCC unroll 1
    for (int s = 0; s < SLOTS; s++) { /* of equal paths the longest wins, wherever the ring is */
        int32_t score = paths->score[s] + segments->score[phone][s];
        best = pww_max(best, score * SLOTS + ((now - s) & (SLOTS - 1)));
    }
    if (best >> 5 < phrase->search.beam) return none;
    int age = best & (SLOTS - 1), slot = (now - age) & (SLOTS - 1);
    path p = {best >> 5, paths->frames[slot] + age + 1, paths->evidence_balance[slot]};
    /* Each phone has one vote, or the drawn-out end of a word could pass for a whole "up". */
    int share = 16 * PHONE_VOTE * segments->evident_frames[phone][slot] / (age + 1);
    int vote = share - phrase->search.evidence_ratio * PHONE_VOTE;
    if (phone) p.evidence_balance += step.is_faint ? pww_max(vote, 0) : vote;
    return p;
}

PWW_INLINE int has_evidence(const pww_phrase *phrase, path p) {
    return p.evidence_balance >= phrase->search.evidence_ratio * WORD_OVERHEAD;
}

/* The first word and the last each need evidence of their own. Otherwise a clear "orbit" would
 * leave enough score to spare for a "hey" that nobody said. */
PWW_INLINE path end_word(const pww_phrase *phrase, path p, int is_first) {
    if (is_first && !has_evidence(phrase, p)) p.score = PWW_DEAD;
    p.evidence_balance = 0;
    return p;
}

/* The last phone can stretch into the silence after it, which adds nothing to a phrase's length. */
PWW_INLINE int is_plausible(const pww_phrase *phrase, path p, int phones, int pauses, int silent) {
    return has_evidence(phrase, p) &&
           p.frames - silent >= phones * phrase->search.least_frames_per_phone &&
           p.frames <= phones * phrase->search.most_frames_per_phone + pauses * SLOTS;
}

/* A wake phrase is said on purpose, and so more slowly than look-alikes in running speech. */
PWW_INLINE int32_t fast_speech_penalty(const pww_scoring *scoring, path p, int phones) {
    return scoring->fast_speech_penalty * pww_max(PWW_NORMAL_PHONE * phones - p.frames, 0) /
           phones;
}

static void note_rival(pww_phrase *phrase, path p, int phones, int64_t now) {
    pww_hit rival = {now - p.frames, now, 0, phones, p.score, p.score, 0, 0};
    if (!pww_overlap(&rival, &phrase->rival) ||
        pww_rank_score(&rival) > pww_rank_score(&phrase->rival))
        phrase->rival = rival;
}

/* The best of its own pronunciations that ends with this frame. */
PWW_INLINE path viterbi_step(pww_phrase *phrase, const pww_segments *segments,
                             const pww_scoring *scoring, int64_t now, int *best_phones) {
    path best = {PWW_DEAD, 0, 0}, arriving = best;
    int next_slot = (segments->slot + 1) & (SLOTS - 1), phones = 0, pauses = 0;
    for (int i = 0; i < phrase->search.step_count; i++) {
        pww_step step = phrase->search.steps[i];
        const path fresh = {pww_max(segments->word_start - step.penalty, PWW_DEAD), 0, 0};
        if (!phones) enter(phrase->paths + i, segments->slot, fresh);
        path leaving = leave(phrase, phrase->paths + i, step, segments);
        if (!step.phone) arriving = end_word(phrase, arriving, !pauses);
        if (phones) enter(phrase->paths + i, next_slot, arriving);
        if (step.phone) phones++, arriving = leaving;
        else if (pauses++, leaving.score > arriving.score) arriving = leaving;
        if (step.last) {
            if (arriving.score > PWW_DEAD)
                arriving.score +=
                    segments->word_end - fast_speech_penalty(scoring, arriving, phones);
            if (arriving.score >= phrase->search.beam &&
                is_plausible(phrase, arriving, phones, pauses, segments->silent_frames)) {
                if (i >= phrase->search.own_steps) note_rival(phrase, arriving, phones, now);
                else if (arriving.score > best.score) best = arriving, *best_phones = phones;
            }
            phones = pauses = 0;
        }
    }
    return best;
}

/* An early peak squeezes in phones that are yet to be said. The true path is then still going,
 * from about the same start, and scoring better phone for phone. Or a longer rival may be. */
static int may_improve(const pww_phrase *phrase, const pww_segments *segments, int64_t now) {
    const pww_hit *peak = &phrase->peak;
    int64_t frames = now - peak->start - START_SLACK;
    int32_t mark = pww_rank_score(peak) - PWW_CLOSE;
    return pww_best_partial_score(phrase, 0, segments, frames, -peak->score / peak->phones) > 0 ||
           pww_best_partial_score(phrase, 1, segments, frames, PWW_PHONE_BONUS) >= mark;
}

PWW_VECTORISED int pww_search_frame(pww_phrase *phrase, const pww_segments *segments,
                                    const pww_scoring *scoring, int64_t now) {
    int phones = 0;
    path found = viterbi_step(phrase, segments, scoring, now, &phones);
    int rising = found.score > phrase->last_score;
    phrase->last_score = found.score;
    phrase->best_score = pww_max(phrase->best_score, found.score);
    phrase->peak_age = pww_min(phrase->peak_age + 1, PWW_LONGEST_HOLD);
    phrase->backoff_frames = pww_max(phrase->backoff_frames - 1, 0);

    int is_new = !phrase->has_peak && phrase->peak_age >= SUPPRESSION_FRAMES;
    if (rising && found.score >= phrase->search.propose + pww_backoff(phrase) &&
        (is_new || found.score > phrase->peak.score)) {
        pww_hit peak = {now - found.frames, now, 0, phones, found.score, found.score, 0, 0};
        phrase->peak = peak;
        phrase->peak_age = 0;
        phrase->has_peak = 1;
    }
    if (!phrase->has_peak || phrase->peak_age < scoring->hold_frames) return 0;
    if (phrase->peak_age < LONGEST_WAIT && may_improve(phrase, segments, now)) return 0;
    if (phrase->search.awaits_pause && phrase->peak_age < PWW_LONGEST_HOLD &&
        segments->silent_frames < SHORTEST_PAUSE)
        return 0;
    phrase->has_peak = 0;
    return !pww_overlap(&phrase->peak, &phrase->rival) ||
           pww_rank_score(&phrase->peak) >= pww_rank_score(&phrase->rival);
}

int32_t pww_best_partial_score(const pww_phrase *phrase, int rivals, const pww_segments *segments,
                               int64_t frames, int32_t bonus) {
    int32_t best = PWW_DEAD, phones = 0;
    int own = phrase->search.own_steps;
    for (int i = rivals ? own : 0; i < (rivals ? phrase->search.step_count : own); i++) {
        const pww_paths *paths = phrase->paths + i;
        int phone = phrase->search.steps[i].phone;
        for (int s = 0; s < SLOTS && paths->live_frames; s++) {
            int age = pww_frames_since(segments, s); /* the oldest slot is now the next frame's */
            if (age < SLOTS && paths->score[s] > PWW_DEAD && paths->frames[s] + age > frames) {
                int32_t score = paths->score[s] + pww_segments_partial_score(segments, phone, s);
                best = pww_max(best, score + phones * bonus);
            }
        }
        phones = phrase->search.steps[i].last ? 0 : phones + (phone != 0);
    }
    return best;
}

/* Nearly always some poor path could yet scrape through, so only those count that have lost no
 * more than their share of what a candidate may. A phrase is taken to be said briskly. */
static int32_t frames_to_peak(const pww_phrase *phrase, const pww_segments *segments,
                              const pww_scoring *scoring, int32_t soonest) {
    int32_t propose = phrase->search.propose + pww_backoff(phrase);
    for (int i = 0, phones = 0, left = 0; i < phrase->search.own_steps; i++) {
        if (!left) { /* a new pronunciation, which may also begin with the next frame */
            for (int j = i; j == i || !phrase->search.steps[j - 1].last; j++)
                left += phrase->search.steps[j].phone != 0;
            phones = left;
            soonest = pww_min(soonest, phones * PWW_BRISK_PHONE);
        }
        const pww_paths *paths = phrase->paths + i;
        int phone = phrase->search.steps[i].phone;
        left -= phone != 0;
        if (!paths->live_frames || 1 + left * HURRIED_PHONE >= soonest) continue;
        int32_t least = propose * (phones - left + PWW_EDGE_PHONES) / (phones + PWW_EDGE_PHONES);
        for (int s = 0; s < SLOTS; s++) {
            if (paths->score[s] < least) continue;
            int age = pww_frames_since(segments, s) % SLOTS; /* 0 if it begins with the next */
            int32_t ceiling = age ? pww_segments_ceiling(segments, scoring, phone, s) : 0;
            if (paths->score[s] + ceiling < least) continue;
            int32_t rest = pww_max(phone ? HURRIED_PHONE - age : 1, 1) + left * HURRIED_PHONE;
            int32_t whole = phones * PWW_BRISK_PHONE - paths->frames[s] - age;
            soonest = pww_min(soonest, pww_max(rest, whole));
        }
    }
    return soonest;
}

int32_t pww_frames_to_candidate(const pww_phrase *phrase, const pww_segments *segments,
                                const pww_scoring *scoring, int32_t limit) {
    int32_t hold = scoring->hold_frames;
    if (phrase->has_peak) return pww_min(pww_max(hold - phrase->peak_age, 1), limit);
    return hold + frames_to_peak(phrase, segments, scoring, limit - hold);
}
