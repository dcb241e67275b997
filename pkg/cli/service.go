package cli

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"devk/pkg/internal/ops"
	"devk/pkg/internal/report/reason"
)

// serviceURLs has the shape of an entry of `minikube service list -o json`.
type serviceURLs struct {
	Namespace, Name string
	URLs, PortNames []string
}

type serviceFlags struct {
	namespace, format string
	url, https, all   bool
	waitSeconds       uint
}

// urlFields are what --format can use.
type urlFields struct {
	IP   string
	Port uint16
	Name string
}

// urlMaker checks --format and returns what applies it.
func (f serviceFlags) urlMaker() (func(ops.Endpoint) string, error) {
	layout, err := template.New("url").Parse(f.format)
	if err == nil {
		err = layout.Execute(io.Discard, urlFields{})
	}
	if err != nil {
		return nil, reason.Usage.New("--{flag} is not valid", "flag", "format").Because(err)
	}
	return func(to ops.Endpoint) string {
		var url strings.Builder
		_ = layout.Execute(&url, urlFields{cmp.Or(to.Host, to.Address.Addr().String()), to.Address.Port(), to.Port.Name})
		if rest, plain := strings.CutPrefix(url.String(), "http:"); plain && f.https {
			return "https:" + rest
		}
		return url.String()
	}, nil
}

func portName(port corev1.ServicePort) string {
	// An Ingress or a route has no port.
	if port.Port == 0 {
		return ""
	}
	return strings.TrimPrefix(port.Name+"/"+strconv.Itoa(int(port.Port)), "/")
}

func serviceCommand(a *app) *cobra.Command {
	var flags serviceFlags
	cmd := a.command("service NAME...", "Open a Service in the browser, or print its URL", func(cmd *cobra.Command, names []string) error {
		if len(names) == 0 && !flags.all {
			return reason.Usage.New("Name a Service, or pass --all").WithFix("See them all with: devk service list")
		}
		return openServices(cmd.Context(), a, names, flags)
	})
	cmd.Args = cobra.ArbitraryArgs
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		list, _ := ops.ListServices(cmd.Context(), a.env, a.profile, flags.namespace)
		for _, service := range list {
			if !strings.Contains(service.Name, "/") {
				names = append(names, service.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	cmd.Flags().StringVarP(&flags.namespace, "namespace", "n", "default", a.text("Namespace of the Services"))
	cmd.Flags().BoolVar(&flags.url, "url", false, a.text("Print the URL and open no browser"))
	cmd.Flags().BoolVar(&flags.https, "https", false, a.text("Use https in the URL"))
	cmd.Flags().BoolVar(&flags.all, "all", false, a.text("Take every Service of the namespace"))
	cmd.Flags().UintVar(&flags.waitSeconds, "wait", 60, a.text("Seconds to wait for a ready pod"))
	cmd.PersistentFlags().StringVar(&flags.format, "format", "http://{{.IP}}:{{.Port}}",
		a.text("Go template for each URL, over IP, Port and Name"))
	cmd.AddCommand(serviceListCommand(a, &flags))
	return a.withOutput(cmd)
}

// withURLs spells out the addresses of Services. Its lists are never nil, since JSON would have null for those.
func withURLs(all []ops.Service, makeURL func(ops.Endpoint) string) []serviceURLs {
	entries := []serviceURLs{}
	for _, service := range all {
		entry := serviceURLs{service.Namespace, service.Name, []string{}, []string{}}
		for _, endpoint := range service.Endpoints {
			entry.URLs = append(entry.URLs, makeURL(endpoint))
			entry.PortNames = append(entry.PortNames, portName(endpoint.Port))
		}
		entries = append(entries, entry)
	}
	return entries
}

func serviceListCommand(a *app, flags *serviceFlags) *cobra.Command {
	var namespace string
	cmd := a.command("list", "List the Services, with the URLs that need no forwarding", func(cmd *cobra.Command, _ []string) error {
		makeURL, err := flags.urlMaker()
		if err != nil {
			return err
		}
		list, err := ops.ListServices(cmd.Context(), a.env, a.profile, namespace)
		if err != nil {
			return err
		}
		all, rows := withURLs(list, makeURL), [][]string{{"NAMESPACE", "NAME", "TARGET PORT", "URL"}}
		for _, entry := range all {
			ports := strings.Join(slices.Compact(slices.Clone(entry.PortNames)), " ")
			rows = append(rows, []string{entry.Namespace, entry.Name, cmp.Or(ports, "-"), strings.Join(entry.URLs, " ")})
		}
		return printResult(a, all, table(rows))
	})
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", a.text("Namespace of the Services"))
	return a.withOutput(cmd)
}

func openServices(ctx context.Context, a *app, names []string, flags serviceFlags) error {
	makeURL, err := flags.urlMaker()
	if err != nil {
		return err
	}
	request := ops.ServiceRequest{Namespace: flags.namespace, Names: names,
		Patience: time.Duration(max(1, flags.waitSeconds)) * time.Second}
	opened, err := ops.OpenServices(ctx, a.env, a.profile, request)
	if err != nil {
		return err
	}
	defer opened.Close()
	if err := showURLs(ctx, a, withURLs(opened.Services, makeURL), !flags.url && a.output != formatJSON); err != nil || !opened.Forwards() {
		return err
	}
	a.env.Report.Info("This lasts until you press Ctrl-C")
	<-ctx.Done()
	return nil
}

func showURLs(ctx context.Context, a *app, entries []serviceURLs, browse bool) error {
	var text strings.Builder
	for _, entry := range entries {
		for _, url := range entry.URLs {
			text.WriteString(url + "\n")
			if browse && strings.HasPrefix(url, "http") {
				openInBrowser(ctx, url)
			}
		}
	}
	return printResult(a, entries, text.String())
}
