package plan

import "github.com/wholecall/wholecall/internal/engine/judge"

func on(causes ...judge.Cause) []judge.Cause { return causes }

// rows is the plan. A row without On fits any cause.
var rows = []row{
	{"nothing is held", nil, passesUntouched, pass},
	{"the call was previewed", on(judge.Whole, judge.Doubted, judge.Slip), previewCanEnd, pass},
	{"answers only the feedback", on(judge.Whole), answersOnlyFeedback, deliverStandby},
	{"a continuation adds nothing", on(judge.Whole, judge.Empty), both(continuesWithNothing, mayAsk), askUnchanged},
	{"no continuation adds anything", on(judge.Whole, judge.Empty), continuesWithNothing, refuse},
	{"whole", on(judge.Whole, judge.Filtered), fitsWhatWasShown, deliver},

	{"the server only streams", on(judge.Rejected), wantsAStream, askStreamed},
	{"the model has a lower cap", on(judge.Rejected), both(capWasTooHigh, mayAsk), askWithinCap},
	{"the thread has the dropped reply", on(judge.Rejected), canFollowStored, followStored},
	{"the thread cannot go on", on(judge.Rejected), threadIsStale, replay},
	{"cure", on(judge.Rejected), cureFits, askCured},
	{"next upstream", on(judge.Unavailable), both(maySendAgain, hasFallback), askFallback},
	{"pause", on(judge.Unavailable), both(maySendAgain, worthAPause), askAfterPause},

	{"the client resumes", on(judge.Capped), clientResumes, deliverUnfinished},
	{"resume", on(judge.Cut, judge.Capped), canResume, resume},
	{"repair first", on(judge.Cut, judge.Broken), repairsFirst, deliverRepaired},
	{"answer it as the next turn", on(judge.Broken, judge.Slip, judge.Denied), canFollow, follow},
	{"no finish again", on(judge.Cut), both(mayAsk, endsSilentlyAgain), askUnstreamed},
	{"cut at one place", on(judge.Cut, judge.Broken), both(mayCorrect, cutAtOnePlace), askForSmallerCalls},
	{"broken again", on(judge.Broken), both(mayAsk, brokenAgain), askAsLastResort},
	{"the streaming parser threw", on(judge.Broken), both(mayAsk, parserThrew), askUnstreamed},
	{"cut or broken", on(judge.Cut, judge.Broken), both(mayAsk, worthTheWait), askUnchanged},

	{"raise the cap", on(judge.Capped), both(firstTime, capCanRise), askWithHigherCap},
	{"capped", on(judge.Capped), both(firstTime, mayCorrect), askOnce},
	{"slip", on(judge.Slip), both(firstTime, worthCorrecting), askPastTheParser},
	{"denied", on(judge.Denied), firstTime, askOnce},
	{"doubt", on(judge.Doubted), mayAsk, askToConfirm},
	{"leak or empty", on(judge.Leak, judge.Empty), firstTime, askPastTheParser},

	{"standby", nil, standbyCanFollow, deliverStandby},
	{"the provider's error", nil, providersErrorStands, forward},
	{"refuse", nil, nil, refuse},
}
