package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestEmulatorServesUntilInterrupted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt")
	}
	cmd := exec.CommandContext(t.Context(), "runcue", "emulator", "--project-number", "acme=42")
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	port, ok := strings.CutPrefix(strings.TrimSpace(line), "grpc://127.0.0.1:")
	if err != nil || !ok {
		t.Fatalf("printed %q, %v; want a loopback endpoint", line, err)
	}

	response, err := http.Get("http://127.0.0.1:" + port + "/v3/projects/acme")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(body), `"projects/42"`) {
		t.Errorf("the project is %s, %v; want the number 42", body, err)
	}

	second, err := exec.Command("runcue", "emulator", "--port", port).CombinedOutput()
	if err == nil || !strings.Contains(string(second), "choose another --port") {
		t.Errorf("a second emulator on the port said %q, %v", second, err)
	}

	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
}
