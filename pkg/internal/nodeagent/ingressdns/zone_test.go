package ingressdns

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func example() zone {
	return zone{netip.MustParseAddr("192.0.2.7"), func(host string) bool { return host == "app.test" || host == "*.shop.test" }}
}

func question(t *testing.T, name string, kind dnsmessage.Type) []byte {
	t.Helper()
	packed, err := (&dnsmessage.Message{
		Header:    dnsmessage.Header{ID: 7},
		Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}},
	}).Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		name string
		kind dnsmessage.Type
		want string
	}{
		{"app.test.", dnsmessage.TypeA, "RCodeSuccess [192 0 2 7]"},
		{"App.TEST.", dnsmessage.TypeA, "RCodeSuccess [192 0 2 7]"},
		{"app.test.", dnsmessage.TypeAAAA, "RCodeSuccess"},
		{"a.shop.test.", dnsmessage.TypeA, "RCodeSuccess [192 0 2 7]"},
		{"a.b.shop.test.", dnsmessage.TypeA, "RCodeNameError"},
		{"other.test.", dnsmessage.TypeA, "RCodeNameError"},
		{".", dnsmessage.TypeA, "RCodeNameError"},
	} {
		var reply dnsmessage.Message
		if err := reply.Unpack(example().answer(question(t, c.name, c.kind))); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		got := reply.RCode.String()
		for _, answer := range reply.Answers {
			got += fmt.Sprint(" ", answer.Body.(*dnsmessage.AResource).A)
		}
		if got != c.want || reply.ID != 7 {
			t.Errorf("%s %v: got %s, want %s", c.name, c.kind, got, c.want)
		}
	}
}

// Two name servers must never be able to keep each other busy, so no answer may pass for a question.
func TestDamagedQuestionsGetWholeAnswersOrNone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		message := question(t, "a.shop.test.", dnsmessage.TypeA)
		message[random.IntN(len(message))] = byte(random.IntN(256))
		answer := example().answer(message[:len(message)-random.IntN(2)*random.IntN(len(message))])
		if answer != nil && (new(dnsmessage.Message).Unpack(answer) != nil || example().answer(answer) != nil) {
			t.Fatalf("%x gave %x", message, answer)
		}
	}
}
