package realkube

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/yaml"
)

const loopback = "127.0.0.1"

// The files that the components share, in the cluster's folder.
const (
	certFile       = "serving.crt"
	keyFile        = "serving.key"
	accountKeyFile = "accounts.key"
	tokenFile      = "tokens.csv"
	kubeconfigFile = "kubeconfig"
	schedulerFile  = "scheduler.yaml"
)

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) write(name string, content []byte) error {
	return os.WriteFile(c.path(name), content, 0o600)
}

// freePorts holds them all open at once, so that they differ.
func freePorts(n int) ([]string, error) {
	ports := make([]string, n)
	for i := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		address, _ := listener.Addr().(*net.TCPAddr)
		ports[i] = strconv.Itoa(address.Port)
	}
	return ports, nil
}

func url(scheme, port string) string { return scheme + "://" + net.JoinHostPort(loopback, port) }

// writeCredentials makes a certificate and an administrator that last as long as the cluster.
func (c *Cluster) writeCredentials(server string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return err
	}
	accountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	c.Config = &rest.Config{
		Host: server, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		QPS: -1, WarningHandler: rest.NoWarnings{},
	}
	return errors.Join(
		c.write(certFile, certificate), c.write(keyFile, key), c.write(accountKeyFile, accountKey),
		c.write(tokenFile, []byte(token+",admin,admin,system:masters\n")),
		clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: server, CertificateAuthorityData: certificate}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: token}},
			Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "admin"}},
			CurrentContext: "local",
		}, c.path(kubeconfigFile)),
	)
}

func (c *Cluster) startAPIServer(ctx context.Context, flags []string) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	etcd, peer := url("http", ports[0]), url("http", ports[1])
	if err := c.writeCredentials(url("https", ports[2])); err != nil {
		return err
	}
	if c.Clientset, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	_, err = c.launch("etcd", "--data-dir="+c.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return err
	}
	_, err = c.serve(ctx, "kube-apiserver", ports[2], "/readyz", append([]string{
		"--etcd-servers=" + etcd, "--advertise-address=" + loopback, "--endpoint-reconciler-type=none",
		"--token-auth-file=" + c.path(tokenFile), "--authorization-mode=RBAC",
		"--service-cluster-ip-range=10.96.0.0/12", "--service-account-issuer=" + c.Config.Host,
		"--service-account-key-file=" + c.path(accountKeyFile), "--service-account-signing-key-file=" + c.path(accountKeyFile),
		// These wait for controllers and kubelets that are not there.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	}, flags...))
	return err
}

func (c *Cluster) startScheduler(ctx context.Context, scheduler Scheduler) error {
	settings := map[string]any{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
	if scheduler.Config != "" {
		if err := yaml.Unmarshal([]byte(scheduler.Config), &settings); err != nil {
			return fmt.Errorf("reading the scheduler's configuration: %w", err)
		}
	}
	settings["clientConnection"] = map[string]any{"kubeconfig": c.path(kubeconfigFile), "qps": -1}
	settings["leaderElection"] = map[string]any{"leaderElect": false}
	config, err := yaml.Marshal(settings)
	if err != nil {
		return err
	}
	if err := c.write(schedulerFile, config); err != nil {
		return err
	}
	c.Scheduler, err = c.serveAnywhere(ctx, "kube-scheduler", "/readyz", append([]string{"--config=" + c.path(schedulerFile)}, scheduler.Flags...))
	return err
}

func (c *Cluster) startControllerManager(ctx context.Context, manager ControllerManager) error {
	_, err := c.serveAnywhere(ctx, "kube-controller-manager", "/healthz", append([]string{
		"--kubeconfig=" + c.path(kubeconfigFile), "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000",
		"--service-account-private-key-file=" + c.path(accountKeyFile), "--flex-volume-plugin-dir=" + c.path("volume-plugins"),
	}, manager.Flags...))
	return err
}

func (c *Cluster) serveAnywhere(ctx context.Context, name, healthPath string, flags []string) (*Process, error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	return c.serve(ctx, name, ports[0], healthPath, flags)
}

// serve launches a Kubernetes component and waits until it says that it is ready.
func (c *Cluster) serve(ctx context.Context, name, port, healthPath string, flags []string) (*Process, error) {
	process, err := c.launch(name, append([]string{
		"--bind-address=" + loopback, "--secure-port=" + port,
		"--tls-cert-file=" + c.path(certFile), "--tls-private-key-file=" + c.path(keyFile),
	}, flags...)...)
	if err != nil {
		return nil, err
	}
	probe, err := rest.HTTPClientFor(c.Config)
	if err != nil {
		return nil, err
	}
	return process, process.awaitHealth(ctx, probe, url("https", port)+healthPath)
}
