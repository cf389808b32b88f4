package agents

import (
	"math"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

var programs = []program{claudeCode, codexOverHTTP, codexOverSocket, geminiCLI, opencodeWithClaude}

// A turn that the agent had to ask for again would be counted as refused, failed or abandoned.
var (
	allClean   = regexp.MustCompile(`wholecall: \d+ turns? \(\d+ clean\)`)
	oneRetried = regexp.MustCompile(`wholecall: \d+ turns \(\d+ clean, 1 retried\), [12] calls? delivered; 1 turn saved`)
)

// recovers checks that the first attempt's fault costs the agent nothing, and that its session goes on.
func recovers(t *testing.T, binary string, p program, fault wholecalltest.Fault) *sitting {
	s := sit(t, binary, p, fault, 1)
	summary, attempts := oneRetried, 2
	if fault == wholecalltest.Healthy {
		summary, attempts = allClean, 1
	}
	if screen, err := s.guarded(p.first, firstPrompt); err != nil || !strings.Contains(screen, lastWords) || !summary.MatchString(screen) {
		t.Errorf("the agent did not reach its end with the summary %s", summary)
	}
	s.checkWritten(attempts)
	s.checkFilesKept()
	return s
}

func TestAgentsRecover(t *testing.T) {
	binary := rig.Binary(t)
	for _, p := range programs {
		for name, fault := range map[string]wholecalltest.Fault{
			"healthy": wholecalltest.Healthy, "cut": wholecalltest.CutStream, "forged": wholecalltest.Truncated, "capped": wholecalltest.Capped,
		} {
			t.Run(p.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				p, fault := fitted(p, fault)
				s := recovers(t, binary, p, fault)
				attempts := s.attempts
				if screen, err := s.guarded(p.next, nextPrompt); err != nil || !strings.Contains(screen, nextWords) || !allClean.MatchString(screen) {
					t.Error("the session's next turn failed")
				}
				s.checkWritten(attempts)
			})
		}
	}
}

// fitted returns the form in which a program can meet a forged finish.
func fitted(p program, fault wholecalltest.Fault) (program, wholecalltest.Fault) {
	switch {
	case fault != wholecalltest.Truncated:
	case p.path == codexOverHTTP.path: // it cannot be seen over the default model's free-form input, so Codex gets a JSON tool
		p = p.with(p.name, func(p *program) { p.files[".codex/config.toml"] += "model = \"other\"\n" })
	case p.path == geminiCLI.path: // a call comes in one chunk, so that chunk is what is cut
		fault = wholecalltest.UnreadableEvent
	}
	return p, fault
}

var ourMessage = regexp.MustCompile(`wholecall: .* the response was cut off.* Turn [a-z]+`)

// With every attempt cut, an agent makes at most three requests more than alone, or 15 in all.
// With AGENT_DEFAULTS set, no agent's retries are shortened.
func TestAgentsShowWhy(t *testing.T) {
	binary := rig.Binary(t)
	for _, p := range slices.Concat(programs, []program{geminiWithGoogle}) {
		for name, edit := range map[string]func(*wholecalltest.Turn){
			"text": nil, "bare": func(turn *wholecalltest.Turn) { turn.Reasoning, turn.Text = "", "" },
		} {
			t.Run(p.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				allCut := func() *sitting {
					s := sit(t, binary, p, wholecalltest.CutStream, math.MaxInt)
					s.edit = edit
					if os.Getenv("AGENT_DEFAULTS") == "" {
						s.env = append(s.env, p.hasty...)
					}
					return s
				}
				s := allCut()
				screen, _ := s.guarded(p.first, firstPrompt) // not every agent's status shows a failure
				if !ourMessage.MatchString(screen) {
					t.Error("the agent did not show our message")
				}
				if _, err := os.Stat(s.file()); err == nil {
					t.Error("a file was written")
				}
				s.checkNoneRejected()
				if s.upstream.Count() <= 15 {
					return
				}
				alone := allCut()
				_, _ = alone.execute(slices.Concat([]string{alone.path}, p.first, []string{firstPrompt})...)
				if got, own := s.upstream.Count(), alone.upstream.Count(); got > own+3 {
					t.Errorf("the upstream saw %d requests, and %d from the agent alone", got, own)
				}
			})
		}
	}
}

func TestLogins(t *testing.T) {
	binary := rig.Binary(t)
	for _, p := range logins {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			recovers(t, binary, p, wholecalltest.CutStream)
		})
	}
}

// Every provider would answer, so a request that went astray would be seen.
func TestRequestsGoOnlyWhereTheProgramChose(t *testing.T) {
	binary := rig.Binary(t)
	for _, p := range []program{ownClaude, ownCodex, ownGemini, ownOpencode, kilo, cline, dotenvAgent} {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			for _, request := range recovers(t, binary, p, wholecalltest.CutStream).asked {
				if !strings.Contains(request, " "+ownHost+"/") {
					t.Error("there was a request", request)
				}
			}
		})
	}
}

// The user's NO_PROXY names this machine, as most do.
func TestLocalServerInTheSettings(t *testing.T) {
	binary := rig.Binary(t)
	for _, p := range []program{ownClaude, ownCodex, ownGemini, ownOpencode, dotenvAgent} {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			local := httptest.NewUnstartedServer(nil)
			defer local.Close()
			address := local.Listener.Addr().String()
			p := p.with(p.name, func(p *program) {
				p.env, p.turns = append(p.env, "NO_PROXY=localhost,127.0.0.1"), strings.Replace(p.turns, ownHost, address, 1)
				for name, text := range p.files {
					p.files[name] = strings.ReplaceAll(text, "https://"+ownHost, "http://"+address)
				}
			})
			s := sit(t, binary, p, wholecalltest.CutStream, 1)
			local.Config.Handler = s.providers
			local.Start()
			if screen, err := s.guarded(p.first, firstPrompt); err != nil || !oneRetried.MatchString(screen) {
				t.Error("the turn was not saved by wholecall")
			}
			s.checkWritten(2)
		})
	}
}

// Under --upstream, the agents have no address but their providers' own.
func TestUpstreamTakesTheTurns(t *testing.T) {
	binary := rig.Binary(t)
	for _, p := range []program{claudeCode, codexOverSocket, geminiCLI, opencodeWithClaude} {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			_, path, _ := strings.Cut(p.turns, "/")
			moved := p.with(p.name, func(p *program) { p.runFlags, p.turns = []string{"--upstream", ownBase}, ownHost+"/gateway/"+path })
			for _, request := range recovers(t, binary, moved, wholecalltest.CutStream).asked {
				if strings.Contains(request, p.turns) {
					t.Error("there was a request", request)
				}
			}
		})
	}
}

func TestClaudeCodeOnBedrock(t *testing.T) {
	t.Parallel()
	s := recovers(t, rig.Binary(t), claudeCode.with("claude", func(p *program) {
		p.env = append(p.env[1:], "CLAUDE_CODE_USE_BEDROCK=1", "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true")
		p.first, p.turns = append(p.first, "--model", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"), bedrockHost+"/model/"
	}), wholecalltest.CutStream)
	if len(slices.Compact(slices.Clone(s.logins))) != len(s.logins)-1 || !strings.HasPrefix(s.logins[0], "AWS4-HMAC-SHA256 ") {
		t.Errorf("the retry did not carry the signature of the first attempt: %q", s.logins)
	}
}

func TestClaudeCodeOnVertex(t *testing.T) {
	t.Parallel()
	recovers(t, rig.Binary(t), claudeCode.with("claude", func(p *program) {
		p.env = append(p.env[1:], "CLAUDE_CODE_USE_VERTEX=1", "CLAUDE_CODE_SKIP_VERTEX_AUTH=1", "CLOUD_ML_REGION=us-east5", "ANTHROPIC_VERTEX_PROJECT_ID=test")
		p.first, p.turns = append(p.first, "--model", "claude-sonnet-4-5@20250929"), vertexHost+"/v1/projects/test/"
	}), wholecalltest.CutStream)
}

// awaitRecord waits for a turn with this outcome. The journal is written a moment after the turn ends.
func (s *sitting) awaitRecord(outcome string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if turns, _ := s.execute(s.binary, "turns"); strings.Contains(turns, outcome) {
			return
		}
	}
	s.t.Errorf("no turn is recorded as %s", outcome)
}

// The proxy is started by the command that setup prints, and the agent by itself.
func TestSetup(t *testing.T) {
	binary := rig.Binary(t)
	codexWithKey := codexOverSocket.with("codex", func(p *program) { p.files[".codex/auth.json"] = `{"OPENAI_API_KEY": "dummy"}` })
	for _, p := range []program{claudeCode, codexWithKey, geminiCLI, opencodeWithClaude} {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			s, address := sit(t, binary, p, wholecalltest.CutStream, 1), rig.FreeAddr(t)
			s.env = append(s.env, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1")
			advice, err := s.execute(binary, "setup", p.name, "--url", "http://"+address)
			command := regexp.MustCompile(`wholecall (serve .*)`).FindStringSubmatch(advice)
			if err != nil || command == nil {
				t.Fatal("setup gave no command")
			}
			serve := exec.Command(binary, strings.Fields(command[1])...)
			serve.Env = s.env
			rig.Serve(t, serve, address)

			if screen, err := s.execute(append(append([]string{s.path}, p.first...), firstPrompt)...); err != nil || !strings.Contains(screen, lastWords) {
				t.Error("the agent did not reach its end")
			}
			s.checkWritten(2)
			s.awaitRecord("retried")
			if _, err := s.execute(binary, "setup", p.name, "--undo"); err != nil {
				t.Error(err)
			}
			s.checkFilesKept()
		})
	}
}
